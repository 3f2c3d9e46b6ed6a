"""One input as text, whether it is a file, a gzip file, a zip archive or standard input."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from apfsba.corpus import limits
from apfsba.corpus.errors import InputError
from apfsba.corpus.readers.options import ReadOptions
from apfsba.corpus.readers.report import Report

BOM = "\ufeff"
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    report: Report
    named: bool = True  # False for a file met in a folder, which need not hold dialogues.

    def __str__(self) -> str:
        return "stdin" if str(self.path) == "-" else str(self.path)

    @property
    def suffix(self) -> str:
        """The ending that tells the format: that of `calls.CSV.gz` is `.csv`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def lines(self) -> Iterator[str]:
        with self._open() as file:
            number = 0
            try:
                for number, line in enumerate(iter(partial(file.readline, limits.RECORD_CHARACTERS + 1), ""), 1):
                    if len(line) > limits.RECORD_CHARACTERS:
                        raise self.too_long(number)
                    yield self._opening(line) if number == 1 else line.removeprefix(BOM)
            except UnicodeDecodeError as error:
                number += error.object.count(b"\n", 0, error.start) + 1
                raise self._undecodable(f"{self}:{number}") from None

    def blocks(self) -> Iterator[str]:
        with self._open() as file:
            yield self._opening(file.read(_BLOCK))
            yield from iter(partial(file.read, _BLOCK), "")

    def too_long(self, line: int) -> InputError:
        return InputError(f"{self}:{line}: a record passes the limit of {limits.RECORD_CHARACTERS:,} characters")

    def _opening(self, text: str) -> str:
        if "\0" in text[:4]:  # UTF-16 without a byte-order mark is valid UTF-8, full of NULs.
            raise self._undecodable(str(self))
        return text.lstrip(BOM)

    def _undecodable(self, origin: str) -> InputError:
        encoding = self.options.encoding.removesuffix("-sig")
        return InputError(f"{origin}: not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16")

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            with ExitStack() as stack:
                text = io.TextIOWrapper(self._bytes(stack), self.options.encoding)
                stack.callback(text.detach)  # Leaves standard input open.
                yield text
        except UnicodeError:
            raise self._undecodable(str(self)) from None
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
            file = stack.enter_context(gzip.open(self.path))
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
