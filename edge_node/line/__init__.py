"""Whole boards from a stream: frames -> bands -> one ribbon of belt -> pieces of wood -> slabs -> boards.

Nothing here touches a clock, a file or a socket. `joiner.Joiner` is the way in.
"""
