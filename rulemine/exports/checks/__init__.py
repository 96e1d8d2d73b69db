"""Rules as queries over the user's own tables, in SQL that SQLite and PostgreSQL both run."""
