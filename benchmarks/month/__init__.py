"""Two nodes and an aggregator through a month on a simulated clock, each in a process of its own."""
