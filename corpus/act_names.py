"""What may be the name of an act or of a slot. Names are stored, so a sentence or a value must not pass for one."""

import re
from unicodedata import category

_MARKS = re.compile(r"""[@=:;,?!"'`{}\\\x00]|[^\S ]|\.$""")
_ADDRESS = re.compile(r"^www\.|\.(?:com|org|net|edu|gov|io|co\.\w\w)(?:/|$)|\.[a-z]{2}/", re.IGNORECASE)
_JOINERS = "\u200c\u200d\N{MIDDLE DOT}\N{KATAKANA MIDDLE DOT}"
_SPACED_NAME = re.compile(r"[A-Za-z][a-z_.-]* [a-z_.-]+")
_LINKS = ("of", "per", "to")  # As in `date of birth`.
_CODE = re.compile(r"(?!(?<=^[a-z])\d{4}$)\d{4}|^\d[^_]*$|[A-Z]\d|\d[A-Z]|\d[a-z]+\d")
_DIGITS_IN_NAME, _DIGITS_IN_SLOT, _DIGITS_ALONE = 6, 4, 3

# Scripts that put no spaces between words. Length tells a sentence there, and so do pronouns and polite endings.
_IDEOGRAPHS = re.compile("[\u3040-\u309f\u3400-\u9fff\uac00-\ud7af]+")
_SPELLED_OUT = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u30a0-\u30ff]{20}")
_SPOKEN = re.compile("(?<!自)我|[你您私僕俺叫]|です|ます|ください|니다|[에예세]요|ผม|ฉัน|ครับ|ค่ะ")
_IDEOGRAPHS_IN_NAME, _IDEOGRAPHS_IN_SLOT = 6, 12


def is_name(text: str) -> bool:
    """One word such as `book_table`, or two plain ones such as `thank you`."""
    if " " in text and not _SPACED_NAME.fullmatch(text):
        return False
    digits = _DIGITS_IN_NAME if any(map(str.isalpha, text)) else _DIGITS_ALONE
    return _is_label(text, digits, _IDEOGRAPHS_IN_NAME)


def is_slot(text: str) -> bool:
    """One word that is no number or code, or two in lower case such as `price range`."""
    text = text.removesuffix("!")  # Of `inform(food!=thai)`.
    if " " in text:
        first, *link, last = text.split(" ")
        if len(link) > 1 or (link and link[0] not in _LINKS) or not last.islower():
            return False
        if not first.rpartition("-")[2].islower() or re.search(r"\d", text.rpartition("-")[2]):
            return False
    return not _CODE.search(text) and _is_label(text, _DIGITS_IN_SLOT, _IDEOGRAPHS_IN_SLOT)


def _is_label(text: str, digits: int, ideographs: int) -> bool:
    if _MARKS.search(text) or _ADDRESS.search(text) or sum(map(str.isdigit, text)) > digits:
        return False
    if text.isascii():
        return True
    if any(category(one)[0] in "PZC" for one in text if not one.isascii() and one not in _JOINERS):
        return False
    longest = max(map(len, _IDEOGRAPHS.findall(text)), default=0)
    return longest <= ideographs and not _SPELLED_OUT.search(text) and not _SPOKEN.search(text)
