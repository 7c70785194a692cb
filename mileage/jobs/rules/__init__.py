"""What a job is, and the rules for its progress and its ETA. None of it does any I/O."""
