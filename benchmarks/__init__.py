"""Measurements that the docs quote. They are run by hand, and are not tests."""
