"""Lists that people keep in spreadsheets: customers, assignments, readings, vehicles, bindings, master data and jobs.

Each module describes its list as a `sheet.Sheet`, and says how one row becomes a value. `sheet` does the rest. Others
may use each module's `read_…` function, the record that it gives, and its `OPTIONS`. `belonging` says which
list a header is of. Nothing here stores anything.
"""
