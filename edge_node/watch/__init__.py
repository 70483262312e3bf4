"""What a fixed camera learns of its pile from one look to the next."""
