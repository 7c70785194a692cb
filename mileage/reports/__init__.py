"""Read-only views of the stored days."""
