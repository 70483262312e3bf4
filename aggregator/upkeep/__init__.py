"""Looking after what is stored: backups, the move to PostgreSQL, and retention."""
