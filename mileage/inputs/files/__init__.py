"""Files of points, in each format that fleets keep them in.

Each format has a module that makes a `table.Table` of a stream, and is listed in `opening`. `allowance` limits what a
file may hold beside its points. Others may use `opening`, `table`, and `gtfs` for a feed that is polled.
"""
