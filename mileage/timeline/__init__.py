"""A vehicle's distance against time, and the ways of cutting it: by instant, trip and zone.

Billing, jobs and the reports read `timeline.Timeline`. It is cut from the days' stored profiles, which upkeep makes
through `profile_upkeep`. A day with no fresh one is replayed.

Others may also use `vehicle_days.read` to load a whole fleet, `rented` to see only a customer's periods, and `trips`,
`zones` and `geojson`. Corrections use `reading_checks`. People's changes go through `timeline_changes`.
"""
