"""Repairing wrong times on the way in, by the order of rows. The fold never sees that order."""
