"""Measuring a manager: TC, ADL, intervals, scores, differences and sweeps."""
