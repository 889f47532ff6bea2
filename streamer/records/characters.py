"""What each character does in a text. The tokeniser itself is core_ext/scan_text.pxd."""

import re
import unicodedata
from functools import cache
from typing import Literal

from streamer.records.limits import MAX_RECORD_BYTES, RecordError

GAP, LETTER, DIGIT, MARK, IGNORED, UNSPACED, SYMBOL = range(7)

ROLE_OF_CATEGORY = {
    **dict.fromkeys(("Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "No"), LETTER),
    **dict.fromkeys(("Mn", "Mc"), MARK),
    **dict.fromkeys(("Cf", "Me"), IGNORED),
    **dict.fromkeys(("Sc", "So"), SYMBOL),
    "Nd": DIGIT,
}
UNSPACED_BLOCKS = (
    (0x0E00, 0x0F00),  # Thai, Lao
    (0x1000, 0x10A0),  # Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x1950, 0x19E0),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AB0),  # Tai Tham
    (0x1B00, 0x1B80),  # Balinese
    (0x3000, 0x3130),  # ideographic signs, kana, bopomofo
    (0x31A0, 0xA4D0),  # Han, Yi
    (0xA980, 0xAA00),  # Javanese
    (0xF900, 0xFB00),  # Han
)
EXCEPTIONS = (
    (0x200B, 0x200C, GAP),  # zero-width space
    (0x2500, 0x25A0, GAP),  # box drawing
    (0xFE00, 0xFE10, IGNORED),  # variation selectors
    (0xFFFC, 0xFFFE, GAP),  # stand-ins for what was lost
)
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")  # in logs; its tail would join the next word
PILE = re.compile(r"[\W\uff9e\uff9f]{64}")  # every character that can become a mark is among these


def fold(text: str) -> str:
    """One spelling for all letter cases and normal forms. The tokeniser folds ASCII itself."""
    if "\x1b" in text:
        text = COLOUR_CODE.sub("", text)
    if text.isascii():
        return text
    text = normalise("NFKC", text)
    if len(text) > MAX_RECORD_BYTES:  # one ligature can stand for eighteen characters
        raise RecordError(f"the text expands to more than {MAX_RECORD_BYTES:,} characters")
    return normalise("NFKC", text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i"))


def normalise(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Python puts a pile of marks in order in quadratic time, so a joiner breaks up huge ones."""
    if unicodedata.is_normalized(form, text):
        return text
    return unicodedata.normalize(form, PILE.sub("\\g<0>\N{COMBINING GRAPHEME JOINER}", text))


def _roles_below(stop: int) -> bytearray:
    categories = map(unicodedata.category, map(chr, range(stop)))
    return bytearray(ROLE_OF_CATEGORY.get(category, GAP) for category in categories)


ASCII_ROLES = bytes(_roles_below(128))


@cache
def all_roles() -> bytes:
    """A role per code point; the last stands for all beyond it."""
    roles = _roles_below(0x20000)
    unspace = bytes.maketrans(bytes([LETTER]), bytes([UNSPACED]))
    for start, stop in UNSPACED_BLOCKS:
        roles[start:stop] = roles[start:stop].translate(unspace)
    for start, stop, role in EXCEPTIONS:
        roles[start:stop] = [role] * (stop - start)
    return bytes(roles) + bytes([UNSPACED]) * 0x20000 + bytes([IGNORED])  # two planes of Han
