"""Dialogues, acts and tasks; file readers; the synthetic example."""
