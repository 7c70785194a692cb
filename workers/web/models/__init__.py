"""What the routes reply, for the OpenAPI document. Replies are encoded without them; a test compares the two."""
