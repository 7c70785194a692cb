"""A vehicle's distance against time, and the ways of cutting it: by instant, trip and zone.

Billing, jobs and the reports read `timeline.Timeline`. It is worked out from the stored days, and never stored itself.
They may also use `vehicle_days.read` to load a whole fleet, `rented` to see only a customer's periods, and `trips`,
`zones` and `geojson`. Corrections use `reading_checks`. People's changes go through `timeline_changes`.
"""
