"""Rendered boards and piles with known truth, fed to real nodes."""
