"""Who may read the files of a database. A new one is its owner's alone, and the files beside one follow it."""

import os
import stat
from contextlib import suppress
from pathlib import Path

PRIVATE = 0o600


def mode_of(database: Path) -> int:
    return database.stat().st_mode & 0o666 | PRIVATE if database.exists() else PRIVATE


def for_writers(mode: int) -> int:
    """The mode without those who may only read."""
    writing = mode & 0o222
    return writing | writing << 1


def for_folder(mode: int) -> int:
    """What is made in a shared folder belongs to the folder's group."""
    return mode | (mode & 0o444) >> 2 | (stat.S_ISGID if mode & stat.S_IWGRP else 0)


def follow(database: Path, file: Path, mode: int) -> None:
    """Give a new file this mode whatever the umask, and the database's group and owner as far as we may."""
    with suppress(OSError):
        os.chown(file, -1, database.stat().st_gid)
        os.chown(file, database.stat().st_uid, -1)
    file.chmod(mode)
