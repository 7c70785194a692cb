"""The `mileage` command."""
