"""A synthetic corpus of bus enquiries, and its callers, who will talk to any manager."""

from apfsba.simulation.synthetic.dialogues import HABITS, Manager, converse, generate
from apfsba.simulation.synthetic.outcomes import converse_labelled, generate_labelled

__all__ = ["HABITS", "Manager", "converse", "converse_labelled", "generate", "generate_labelled"]
