"""The work behind each command, which returns typed results."""
