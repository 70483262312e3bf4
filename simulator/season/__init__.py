"""A season in a rendered yard, played through real nodes and scored against the truth."""
