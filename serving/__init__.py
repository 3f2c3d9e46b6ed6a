"""Answering live conversations, from Python and over HTTP."""
