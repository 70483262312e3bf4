"""Learns a grading policy from graders' grades, and decides whether it may be used."""
