"""The distance rules: points in, figures and timelines out. Nothing here reads or writes anything.

A day is measured in four steps. `estimate` folds its points through the rules of `gps`, which measures by positions
and speeds, and of `odometer`, which compares each rise with that. `summary` has `verdicts` weigh the witnesses, and so
gives the day's own distance with its `doubt`. `between_days` shares out the stretch to each neighbouring day. `figure`
adds these up, and gives the sum its range and its grade.

A timeline is made of `pieces`. `day_pieces` makes a day's, by `replay` and `placing`, and `profile` packs them, with
`joined_pieces` and `zone_runs`. `piece_sequence` strings one source's days together. `handover` cuts a device's where
it changes vehicles, `standstills` takes out what was not driven, and `shifts` gives each day its share of a silence.
`merging` splices a vehicle's sources in the order of `ranking`. `trips`, `itinerary`, `zones` and `spans` then share
its metres out, and `timing` gives the doubt at a cut.

Beside these stand `dashboard`, `reading_places` and `released_readings` for dashboard readings, `counters` for a
vehicle with two trackers, `stretches` for explaining a day, `passes` for the speed map, `derived_speed`, and
`segments` for the JT808 table. Other folders may use the modules named here, and `parts` and `shares`. The rest are
the inner rules of the estimate.
"""
