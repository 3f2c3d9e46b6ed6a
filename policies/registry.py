"""The policies by name, and the way a configuration is written: `tcp:depth=5,beta=0.5`."""

from typing import NamedTuple

from apfsba.errors import InputError, excerpt
from apfsba.policies.imitation import Imitation
from apfsba.policies.learned import LearnedAutomaton
from apfsba.policies.local import MaximumProbability, RandomSampling
from apfsba.policies.paths import AttributedPath, MaximumProbabilityPath, TaskCompletionPath
from apfsba.policies.plan import Plan
from apfsba.policies.policy import Parameter, Policy
from apfsba.policies.value.policy import OutcomeValue

POLICIES: dict[str, type[Policy]] = {
    "tree": LearnedAutomaton,
    "value": OutcomeValue,
    "mp": MaximumProbability,
    "rs": RandomSampling,
    "mpp": MaximumProbabilityPath,
    "ap": AttributedPath,
    "tcp": TaskCompletionPath,
    "plan": Plan,
    "imitate": Imitation,
}
_ALWAYS_WRITTEN = ("depth", "beta")


class Spec(NamedTuple):
    name: str
    values: dict[str, float]

    @property
    def policy(self) -> type[Policy]:
        return POLICIES[self.name]

    def __str__(self) -> str:
        """One spelling for each configuration, so that its results can be found again."""
        written = ",".join(
            f"{key}={value:.12g}"
            for key, value in self.values.items()
            if key in _ALWAYS_WRITTEN or value != self.policy.parameters[key].default
        )
        return f"{self.name}:{written}" if written else self.name


def parse_spec(text: str) -> Spec:
    name, _, rest = (part.strip() for part in text.casefold().partition(":"))
    if name not in POLICIES:
        raise InputError(f"there is no policy {excerpt(name)}; choose from {', '.join(POLICIES)}")
    parameters = POLICIES[name].parameters
    values = POLICIES[name].defaults()
    for pair in filter(str.strip, rest.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in parameters:
            raise InputError(f"{name} has no parameter {excerpt(key)}; it takes {', '.join(parameters) or 'none'}")
        values[key] = _number(key, value, parameters[key])
    return Spec(name, values)


def _number(key: str, text: str, parameter: Parameter) -> float:
    whole = isinstance(parameter.default, int)
    try:
        value = int(text) if whole else float(text)
        if parameter.least <= value <= parameter.most:
            return value
    except ValueError:
        pass
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{key} is {excerpt(text)}, not {kind} from {parameter.least:,} to {parameter.most:,}")
