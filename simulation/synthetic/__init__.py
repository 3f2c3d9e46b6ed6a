"""A synthetic corpus of bus enquiries, and its callers, who will talk to any manager."""

from apfsba.simulation.synthetic.dialogues import HABITS, Manager, converse, generate

__all__ = ["HABITS", "Manager", "converse", "generate"]
