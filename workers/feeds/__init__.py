"""Sources that have to be polled. `polling` fetches a GTFS-Realtime feed, for `mileage poll`."""
