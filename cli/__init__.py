"""Arguments and rendering."""
