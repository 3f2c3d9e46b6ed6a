"""Where simulation may rank replies, and how: by the share of simulated dialogues that then passed the gate."""

from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Floats, Ints, Options
from apfsba.automaton.counts import Automaton

_Z = 2.0
_SEPARATE = 3.0  # Standard errors. Among thousands of states, two would often separate equal replies by chance.


def inseparable(real: Options) -> Flags:
    """Which real counts are too close to their state's highest to tell from it."""
    top = real.tops()
    return top - real.value <= _SEPARATE * np.sqrt(top + real.value)


class PassRates(NamedTuple):
    """For some replies, how often a simulated dialogue went on to pass the gate, by Agresti and Coull's interval."""

    tries: Ints
    low: Floats
    high: Floats

    @staticmethod
    def of(passed: Automaton, failed: Automaton, states: Ints, symbols: Ints) -> "PassRates":
        passes = passed.at(states, symbols)[1]
        tries = passes + failed.at(states, symbols)[1]
        share = (passes + _Z**2 / 2) / (tries + _Z**2)
        error = _Z * np.sqrt(share * (1 - share) / (tries + _Z**2))
        return PassRates(tries, share - error, share + error)

    def outranked(self, rivals: Options, margin: float, spared: Flags) -> Flags:
        """The replies whose interval lies a margin below a rival's. Where one does, untried replies lose with it."""
        beaten = ~spared & (self.high + margin < rivals._replace(value=self.low).tops())
        lost: Flags = beaten | ((self.tries == 0) & (np.bincount(rivals.owner, beaten)[rivals.owner] > 0))
        return lost & ~spared
