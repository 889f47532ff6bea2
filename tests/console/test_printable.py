import pytest

from streamer.printable import printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Jrefund", r"\x1b[2Jrefund"),
        ("one\r\ntwo\t", r"one\r\ntwo\t"),
        ("\x9b31m\x7f", r"\x9b31m\x7f"),
        ("abc\u202edef", r"abc\u202edef"),
        ("half \ud83d", r"half \ud83d"),
    ],
)
def test_characters_that_act_are_spelled_out(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize("text", ["billing/refund", "返金\u3000です", "👩\u200d🔧", "<b>é</b>"])
def test_ordinary_text_in_any_script_is_untouched(text):
    assert printable(text) == text
