"""Repairing wrong times on the way in, by the order of rows. The distance rules never see that order.

`jumps` finds where a clock leapt, `shifts` decides which rows to move, and `repeated_hour` tells apart the two passes
of the hour in which summer time ends. Others may use `repair.ClockRepair`, which does all three, and `rollover`.
"""
