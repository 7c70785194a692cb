"""How fast the fleet drives in each cell of the map. Upkeep builds it from the tracks, and `speeds` reads it."""
