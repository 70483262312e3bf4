"""What a pile is worth and what to do about it: its details, measures, and advice."""
