"""The database, alike on MySQL and SQLite: connections, transactions, faults and migrations.

Features write in `database.transaction` and read in `database.snapshot`. Only `dialects` knows which server it is. Each
feature declares its own tables, on the `metadata` of `schema`.
"""
