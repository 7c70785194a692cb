"""The terminals that connect to a gateway, and holding the points of a new one until it is admitted."""
