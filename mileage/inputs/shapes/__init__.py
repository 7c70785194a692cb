"""Bringing a table to one field a column and one point a row."""
