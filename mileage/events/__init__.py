"""Events from tachographs and platforms, with the drivers and organisations that they name.

An event's position goes through the days' transaction like any point. The rest is stored as it came, and is resolved
when it is read.

`packages` stores events in `event_table`, and `tachograph` reads them from another database. `master_data` enters
drivers, cards and organisations, also for `master_sheets`. `directory` and `cards` look them up, and `erasure`
removes a driver. Other features may read through `event_list`, `by_events`, `matches`, `shared_cards` and
`event_table`.
"""
