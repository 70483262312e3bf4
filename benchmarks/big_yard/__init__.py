"""A site with a year behind it, the traffic that goes on there, and the questions that people ask of it."""
