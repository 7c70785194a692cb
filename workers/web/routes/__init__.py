"""The HTTP API. A route parses its input, calls one library function, and replies.

Each module with a `router` is one group of routes, which the server lists. They share `parameters` for what they take,
`replies` for what they give, and `notices`.

A route, a query and a body have comments in place of docstrings, since a docstring would go into the OpenAPI document.
"""
