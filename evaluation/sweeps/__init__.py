"""Grids of configurations, and the workers that evaluate them."""
