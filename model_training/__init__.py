"""The networks, their training and their int8 export. Needs the `train` extra."""
