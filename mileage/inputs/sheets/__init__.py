"""The lists that people keep in spreadsheets: customers, assignments, readings, vehicles and bindings.

Each module describes its list as a `sheet.Sheet`, and says how one row becomes a value. `sheet` does the rest. Others
may use each module's `read_…` function, the record that it gives, and its `OPTIONS`. Nothing here stores anything.
"""
