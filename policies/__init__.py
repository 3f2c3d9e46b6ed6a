"""From an automaton to a choice at each state."""
