"""The one transaction by which points become days, and all that stores a day.

Others bring points through `record`, and change a stored day only inside `transaction.day_transaction`. They read days
through `day_table` and `tracks`. `store.Store` is an opened database, which nearly every feature takes.

A day is what one key of one source has on one date: see `day.Day`. Its points are its track, which is stored in chunks.
To fold points is to run the distance rules over them, going on from the state that earlier points left. To refold a day
is to do that again, from its first point or from one of its `saves`.
"""
