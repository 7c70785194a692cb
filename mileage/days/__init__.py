"""The one transaction by which points become days, and all that stores a day.

Others bring points through `record`, and change a stored day only inside `transaction.day_transaction`. They read days
through `day_table` and `tracks`. `store.Store` is an opened database, which nearly every feature takes.
"""
