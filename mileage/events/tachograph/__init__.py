"""Reading a tachograph database into packages.

`plan` says which tables a request reads, `source` reads them through the user's queries, and `rows` makes events of
their rows. `runs` keeps the record of each import, and `importing` takes one forward a chunk at a time. `health`
checks the database for `mileage doctor`.

Commands, routes and tasks read a request with `plan.read_request`, start it with `runs.begin`, and then call
`importing.finish`, or `importing.step` again and again.
"""
