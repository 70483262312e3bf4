"""The networks and their int8 export. Needs the `train` extra."""
