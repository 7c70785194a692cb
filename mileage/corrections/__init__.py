"""What people say of stored days: exclusions, readings, adjustments, odometer factors and recomputes; and undoing them.

The transaction reads `correction_table` and `factor_history`, and calls `booking`. The register enters factors through
`calibration`. Billing's review uses `odometers`, and whatever writes a line of the log returns `entries.Done`. `undo`
takes back any line of the log. All else here is for `api`.
"""
