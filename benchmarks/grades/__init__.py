"""Whether a GOOD day can be trusted: simulated days of known length, with faults mixed in."""
