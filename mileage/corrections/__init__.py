"""Changes that a person asks for to days that are already stored."""
