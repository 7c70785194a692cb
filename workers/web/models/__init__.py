"""What the routes reply, for the OpenAPI document. Replies are encoded without them; a test compares the two.

There is a module for each group of routes, and `fields` has what they share. A model's name and docstring are part of
the document, so clients see a change to either.
"""
