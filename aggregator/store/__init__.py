"""The database: its tables, migrations, and the records that people create."""
