"""Every change to the stored days."""
