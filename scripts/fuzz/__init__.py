"""A seeded fuzzer for everything that turns outside content into points."""
