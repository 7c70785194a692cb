"""Plans, customers and assignments, and the statements that are cut from the timeline.

`ledger` works out a month, and `closing` issues it. Other features read only who has a vehicle, from `assignments`, and
what is yet to be billed, from `unbilled`.
"""
