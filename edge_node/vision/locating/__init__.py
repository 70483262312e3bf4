"""Finds where the boards lie in a picture: regions, their edges, which of them are wood, and the seams between."""
