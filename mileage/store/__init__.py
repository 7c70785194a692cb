"""The database and the state cache."""
