"""Striking the real stack mid-stream, and comparing every row with an undisturbed run."""
