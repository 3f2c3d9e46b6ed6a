"""A synthetic speech recogniser: what the log shows of what a caller said."""

from random import Random

from apfsba.simulation.synthetic.domain import VALUES, Acts, pick

# Chances of each error on the worst line. A better line scales them all down.
LOST = 0.43
WRONG_VALUE = 0.66
FLIPPED = 0.06
INSERTED = 0.10
NOISY = 0.12

_OPPOSITE = {"affirm": "negate", "negate": "affirm"}
_RIVALS = {
    f"inform({slot}={value})": tuple(f"inform({slot}={other})" for other in values if other != value)
    for slot, values in VALUES.items()
    for value in values
}


class Recogniser:
    """One telephone line. Errors cluster in dialogues, as some lines and voices are much harder than others."""

    def __init__(self, random: Random, slots: tuple[str, ...]) -> None:
        self.random = random
        self.slots = slots
        self.badness = 0.25 + 0.75 * random.random()

    def hear(self, said: Acts) -> Acts:
        draw = self.random.random
        badness = self.badness
        if draw() < LOST * badness:
            return ("noise",) if draw() < 0.5 else ()
        heard: Acts = ()
        for act in said:
            if act in _RIVALS:
                if draw() < WRONG_VALUE * badness:
                    act = pick(self.random, _RIVALS[act])
            elif act in _OPPOSITE and draw() < FLIPPED * badness:
                act = _OPPOSITE[act]
            heard += (act,)
        stray = draw() / badness
        if stray < INSERTED:
            return self._insert(heard)
        return (*heard, "noise") if stray < INSERTED + NOISY else heard

    def _insert(self, heard: Acts) -> Acts:
        """Take a stray word for the value of a slot that the caller did not mention."""
        slot = pick(self.random, self.slots)
        if not heard or any(act.startswith(f"inform({slot}=") for act in heard):
            return heard
        return (*heard, f"inform({slot}={pick(self.random, VALUES[slot])})")
