"""Simulated vehicles and terminals, whose true distances are known."""
