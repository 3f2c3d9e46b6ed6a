"""The name under which `examples/export.py` of release 0.1.0 imports the synthetic corpus. Nothing here uses it."""

from apfsba.simulation.synthetic import HABITS, Manager, converse, generate

__all__ = ["HABITS", "Manager", "converse", "generate"]
