"""The error that users can act on."""


class InputError(Exception):
    """A mistake in a file, an argument or a request. The message names the cause and is fit to show as it is."""


def excerpt(value: object, width: int = 60) -> str:
    """Quote a piece of input for a message: short, on one line, with control characters escaped."""
    text = repr(value[: width + 1] if isinstance(value, str) else value)
    return text if len(text) <= width + 2 else text[:width] + "…"
