"""Running the nodes from the middle: their settings, snapshots, models and keys."""
