"""One script for each schema revision."""
