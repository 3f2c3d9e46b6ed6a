"""Which dialogues train which model, and which are held out."""

import math
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from apfsba.corpus.dialogue import ROLES
from apfsba.errors import InputError, excerpt

DEFAULT_SPLIT = {"train": 70.0, "validation": 15.0, "test": 15.0}
PAPER_SPLIT = {"manager": 50.0, "user": 50.0}
FEED_MANAGER = ("train", "manager")
FEED_USER = ("train", "user")
HELD_OUT = ("validation", "test")


def parse_split(text: str) -> dict[str, float]:
    """Read percentages written like `train=80,validation=10,test=10`."""
    split: dict[str, float] = {}
    for part in text.split(","):
        role, _, share = (piece.strip() for piece in part.casefold().partition("="))
        if role not in ROLES or role in split:
            raise InputError(f"the split names {excerpt(role)}; name each of {', '.join(ROLES)} at most once")
        try:
            split[role] = float(share.removesuffix("%"))
        except ValueError:
            raise InputError(f"the split gives {role} {excerpt(share)}, not a percentage") from None
    if min(split.values()) < 0 or not math.isclose(sum(split.values()), 100):
        raise InputError(f"the split's percentages must be positive and add up to 100: {excerpt(text)}")
    return split


def assign_role(name: str, split: Mapping[str, float], salt: int = 0) -> str:
    """The role of a group or dialogue, from a hash that is the same on every machine."""
    point = 100 * int.from_bytes(blake2b(f"{salt}:{name}".encode(), digest_size=6).digest()) / 2**48
    roles = [role for role in ROLES if split.get(role)]
    for role in roles[:-1]:
        point -= split[role]
        if point < 0:
            return role
    return roles[-1]


def unfed(roles: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The models that dialogues of these roles leave empty, each with the roles that would feed it."""
    present = set(roles)
    feeds = {"manager": FEED_MANAGER, "user model": FEED_USER}
    return {model: feeding for model, feeding in feeds.items() if present.isdisjoint(feeding)}


def fold_of(name: str, folds: int) -> int:
    """The fold of a group or dialogue in a cross-validation."""
    return int.from_bytes(blake2b(f"fold:{name}".encode(), digest_size=6).digest()) % folds
