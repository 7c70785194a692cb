"""What people say of stored days: exclusions, readings, adjustments and recomputes; and undoing any line of the log.

The transaction reads `correction_table` and calls `booking`. All else here is for `api`.
"""
