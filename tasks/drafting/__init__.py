"""A first task, drafted from the logs."""
