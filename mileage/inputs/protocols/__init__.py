"""The terminals' wire protocols, as pure code."""
