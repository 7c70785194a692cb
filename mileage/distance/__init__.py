"""Pure distance rules: points in, figures out, no I/O."""
