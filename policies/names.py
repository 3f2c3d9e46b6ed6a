"""The policies that have a part to play outside `policies/`. Importing this does not import NumPy."""

BASELINE = "mp"
"""The paper's plain policy, which shows what learning alone did."""

AUTOMATON = "tree"
NETWORK = "imitate"
VALUE = "value"
FROM_LOGS_ALONE = ("plan", NETWORK, VALUE)
"""Those that simulated counts do not change."""


def name_of(spec: str) -> str:
    """The policy of a stored configuration, such as `tcp` for `tcp:depth=5,beta=0.5`."""
    return spec.partition(":")[0]
