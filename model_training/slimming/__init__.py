"""Makes a detector quicker: prunes it, and teaches it to answer as it did before."""
