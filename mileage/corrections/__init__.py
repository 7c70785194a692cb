"""What people say of stored days: exclusions, readings, adjustments and recomputes; and undoing any line of the log.

The transaction reads `correction_table` and calls `booking`. Billing's review uses `odometers`, and whatever writes a
line of the log returns `entries.Done`. All else here is for `api`.
"""
