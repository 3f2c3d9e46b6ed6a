"""Text that may be stored only without the folders that it names."""

import re

_LOG_FILE = re.compile(r"[^/\\]*\.(jsonl?|ndjson|[ct]sv|ya?ml|zip|flist|gz)( and \d+ more)?$", re.IGNORECASE)
_FOLDERS = re.compile(r"""^[^:'"\n]*/|[^\s'"/]*/([^:'"\n]*/)?""")


def file_names(source: str) -> str:
    """Of a list of paths, the names that are plainly those of logs."""
    return ", ".join(found[0] for part in source.split(", ") if (found := _LOG_FILE.search(part))) or "a file or folder"


def without_folders(message: str) -> str:
    return _FOLDERS.sub("", message)
