"""The one transaction by which points become days, and the imports that feed it."""
