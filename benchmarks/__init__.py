"""Measurements of speed and accuracy; not part of the wheel."""
