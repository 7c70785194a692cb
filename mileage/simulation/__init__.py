"""Simulated vehicles and terminals, whose true distances are known. The demo, the tests and the benchmarks use them.

`fleet` gives a fleet's events, and `terminals` sends events to a gateway in the bytes that `frames` makes. `tachograph`
fills a sample database to import from.
"""
