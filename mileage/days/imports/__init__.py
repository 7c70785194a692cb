"""Imports of files, queries and posted points, and taking one out again. Others start from `importing`."""
