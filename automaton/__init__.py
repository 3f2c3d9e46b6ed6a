"""The A-PFSBA: alphabets, states, edge counts, merging and smoothing."""
