"""All SQL: versions, dialogues and results in one SQLite file."""
