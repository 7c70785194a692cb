"""Sources that have to be polled."""
