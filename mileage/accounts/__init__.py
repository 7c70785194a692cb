"""Who may use the HTTP API, and what each may do and see.

A token has a name and a role, and may belong to one customer. `tokens` and `sessions` say who is calling, `roles` what
that caller may do, and `scope` which vehicles it may see, and for which times. Other features may use all four: each
read that a customer can reach takes a `Scope`.
"""
