"""The lists that people keep in spreadsheets. Each is read through `sheet`."""
