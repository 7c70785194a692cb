"""How fast the fleet drives in each cell of the map.

A cell is a geohash of seven letters, and a pass is one vehicle's way through one cell. `map_upkeep` finds each track's
passes and sums them by cell and hour. `fast_passes` lists those that were far faster than is usual there. Upkeep runs
both, the change queue calls `cells.mark_due`, and others read the map through `speeds`.
"""
