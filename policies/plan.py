"""The planning policy."""

from apfsba.policies.local import MaximumProbability


class Plan(MaximumProbability):
    pass
