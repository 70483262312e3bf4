"""The command line: it wires the other packages together, and loads each only when its command runs."""
