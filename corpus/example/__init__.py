"""A synthetic corpus of bus enquiries."""
