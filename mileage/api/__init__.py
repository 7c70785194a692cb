"""The documented Python interface: `Database` with its parts, and `daily_distance`.

Commands and routes call these too. Each method parses its arguments and calls one feature. No feature imports it.
"""
