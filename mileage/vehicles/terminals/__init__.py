"""The terminals that connect to a gateway, and holding the points of a new one until it is admitted.

A gateway asks `new_terminals` and `terminal_table`, and keeps `registrations`. The transaction calls `held_points`.
People list terminals with `terminal_list`, and admit or hold them with `admitting`.
"""
