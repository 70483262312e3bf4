"""From signed messages to committed rows and receipts."""
