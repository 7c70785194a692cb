"""Consumers beside the bridge. Each is a source and a writer, in the one loop of `loop.py`."""
