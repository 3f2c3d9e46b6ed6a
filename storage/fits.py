"""What was fitted for a version, as JSON. Versions with the same fit share a row."""

import json
import zlib
from typing import Any

from sqlalchemy import Connection, select

from apfsba.storage import checksums, schema
from apfsba.storage.errors import damaged

_PLAIN_FIT = 40_000  # Characters. A longer one is compressed.
_ADD_FIT = "INSERT INTO fits (digest, content) VALUES (?, ?)"


def store_fit(connection: Connection, fitted: dict[str, Any]) -> int:
    digest, fits = checksums.of(json.dumps(fitted, sort_keys=True)), schema.fits
    if known := connection.scalar(select(fits.c.id).where(fits.c.digest == digest)):
        return int(known)
    text = json.dumps(fitted, separators=(",", ":"))
    content = text if len(text) <= _PLAIN_FIT else zlib.compress(text.encode())
    return int(connection.exec_driver_sql(_ADD_FIT, (digest, content)).lastrowid)


def read_fit(connection: Connection, number: int) -> dict[str, Any]:
    content = connection.exec_driver_sql("SELECT content FROM fits WHERE id = ?", (number,)).scalar_one()
    try:
        fitted: dict[str, Any] = json.loads(zlib.decompress(content) if isinstance(content, bytes) else content)
    except (zlib.error, ValueError, TypeError):
        raise damaged("a stored value") from None
    return fitted
