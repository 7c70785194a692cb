"""Bringing a table to one field a column and one point a row.

Other programs put two coordinates in one cell, the device above the header, or only a time of day in each row. Each
module here adds the columns that one such shape lacks. Others use `preparing.prepare`, which applies them in turn.
"""
