"""Files of points, in each format that fleets keep them in."""
