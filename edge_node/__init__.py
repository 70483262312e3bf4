"""A camera node: sources -> vision -> outbox -> uplink."""
