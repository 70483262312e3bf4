"""Teaches the networks for boards and piles from a labelled folder. `run.py` gives the order of the work."""
