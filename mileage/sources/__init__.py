"""Bytes or rows in, points out."""
