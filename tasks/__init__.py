"""Tasks: their files, the built-in ones, checking and drafting."""
