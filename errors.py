"""The error that users can act on."""


class InputError(Exception):
    """A mistake in a file, an argument or a request. The message names the cause and is fit to show as it is."""


def describe(error: BaseException) -> str:
    """An error in words. Python has none for running out of memory, and NumPy's name only the last array."""
    if isinstance(error, MemoryError):
        return (
            "out of memory; the step under way was not stored, and all that was stored before is safe. "
            "Allow more memory, or ask for less at once, as with a lower --dialogues or --eval-dialogues"
        )
    return str(error) or type(error).__name__


def excerpt(value: object, width: int = 60) -> str:
    """Quote a piece of input for a message: short, on one line, with control characters escaped."""
    text = repr(value[: width + 1] if isinstance(value, str) else value)
    return text if len(text) <= width + 2 else text[:width] + "…"
