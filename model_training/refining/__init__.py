"""Fine-tunes an int8 board model on crops from the pool, within its own file. `lesson.py` gives the order."""
