"""One input as text, whether it is a file, a gzip file, a zip archive or standard input."""

import gzip
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from apfsba import limits
from apfsba.corpus.readers.options import ReadOptions
from apfsba.corpus.readers.report import Report
from apfsba.errors import InputError

BOM = "\ufeff"
_BLOCK = 1 << 22


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    report: Report
    named: bool = True  # False for a file met in a folder, which need not hold dialogues.
    among_stories: bool = False  # Its folder has Rasa stories, so it may well be a bot's own data.
    in_bot: bool = False  # It is below a Rasa bot's domain, where only stories and Rasa's exports are read.

    def __str__(self) -> str:
        return "stdin" if str(self.path) == "-" else str(self.path)

    @property
    def suffix(self) -> str:
        """The ending that tells the format: that of `calls.CSV.gz` is `.csv`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def folders(self) -> tuple[Path, Path]:
        """The folder that holds it, as it was named and then with links followed. Caches lay a corpus out in links."""
        return Path(os.path.abspath(self.path)).parent, self.path.resolve().parent  # noqa: PTH100

    def lines(self) -> Iterator[str]:
        with self._open() as file:
            number = 0
            limit = limits.RECORD_CHARACTERS
            try:
                for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                    if len(line) > limit:
                        raise self.too_long(number)
                    yield self._opening(line) if number == 1 else line.removeprefix(BOM)
            except UnicodeDecodeError as error:
                raise self._undecodable(number + 1, error) from None

    def blocks(self) -> Iterator[str]:
        """The text in large pieces, of which the last is empty."""
        line = 1
        with self._open() as file:
            try:
                yield self._opening(block := file.read(_BLOCK))
                while block:
                    line += block.count("\n")
                    yield (block := file.read(_BLOCK))
            except UnicodeDecodeError as error:
                raise self._undecodable(line, error) from None

    def text(self, limit: int) -> str:
        text = ""
        for block in self.blocks():
            if len(text := text + block) > limit:
                raise InputError(f"{self}: the file is longer than the limit of {limit:,} characters")
        return text

    def wants(self, origin: str, services: list[object]) -> bool:
        """Whether a dialogue that uses these services passes the user's filter."""
        wanted = {name.casefold() for name in self.options.services}
        if not wanted:
            return True
        used = {str(name) for name in services}
        self.report.services |= used
        if used and all(name.casefold() in wanted for name in used):
            return True
        self.report.skip(origin, "dialogues that use other services")
        return False

    def too_long(self, line: int) -> InputError:
        return InputError(f"{self}:{line}: a record passes the limit of {limits.RECORD_CHARACTERS:,} characters")

    def _opening(self, text: str) -> str:
        if "\0" in text[:4]:  # UTF-16 without a byte-order mark is valid UTF-8, full of NULs.
            raise self._undecodable()
        return text.lstrip(BOM)

    def _undecodable(self, line: int = 1, error: UnicodeDecodeError | None = None) -> InputError:
        line += error.object.count(b"\n", 0, error.start) if error else 0
        encoding = self.options.encoding.removesuffix("-sig")
        return InputError(
            f"{self}:{line}: not {encoding} text; name its encoding with --encoding, like cp1252 or utf-16"
        )

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            with ExitStack() as stack:
                text = io.TextIOWrapper(self._bytes(stack), self.options.encoding)
                stack.callback(text.detach)  # Leaves standard input open.
                yield text
        except UnicodeError:
            raise self._undecodable() from None
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(f"{self}: {getattr(error, 'strerror', None) or error}") from None

    def _bytes(self, stack: ExitStack) -> Any:
        if str(self.path) == "-":
            return sys.stdin.buffer
        if self.path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(self.path))
            return stack.enter_context(archive.open(self._member(archive)))
        if self.path.suffix.lower() == ".gz":
            # Unpacking is far quicker than parsing, so a first pass makes the refusal quick.
            file = stack.enter_context(gzip.GzipFile(self.path))
            while file.read(_BLOCK):
                self._check_unpacked(file.tell())
            file.rewind()
            return file
        return stack.enter_context(self.path.open("rb"))

    def _member(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        found = [member for member in archive.infolist() if Path(member.filename).name == "dialogues.json"]
        if len(found) != 1 or found[0].flag_bits & 1:
            raise InputError(f"{self}: not a ConvLab archive, with one dialogues.json and no password; unpack it first")
        self._check_unpacked(found[0].file_size)
        return found[0]

    def _check_unpacked(self, size: int) -> None:
        limit = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * self.path.stat().st_size)
        if size > limit:
            raise InputError(f"{self}: it expands past the limit of {limit:,} bytes; if that is meant, unpack it first")
