"""The HTTP API. A route parses its input, calls one library function, and replies."""
