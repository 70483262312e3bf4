"""What needs a person: finding it, opening and closing alerts, and sending them out."""
