import unicodedata
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamer.records.terms import PAIRED_WORDS
from tests.records.twin import decode, shown, tokenise, words_of

texts = st.text() | st.text("aB1234 .$é\u0301\u00adİß東京ภั😀\0", max_size=120)


def single_words(text):
    return {word for word in words_of({"text": text}) if " " not in word}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Charged TWICE, for one_order!", "charged twice for one order"),
        ("Straße STRASSE", "strasse"),
        ("İstanbul ΟΔΟΣ οδος", "istanbul οδοσ"),
        ("Ошибка оплаты", "ошибка оплаты"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("بطاقة مرفوضة", "بطاقة مرفوضة"),
        ("결제 오류", "결제 오류"),
        ("退款失败。好", "退款 款失 失败 好"),
        ("iPhoneを返品", "iphone を返 返品"),
        ("คืนเงิน", "คืน นเ เงิ งิน"),
        ("\uff21\uff30\uff30 ﬁle", "app file"),
        ("pass\u00adword\u200breset\u00a0now", "password reset now"),
        ("late😡😡 €5", "late 😡 € 5"),
        ("error 404 in 2024", "error 404 in 2024"),
        ("order 1234567 INV98765 9f8e7d6c5b", "order # inv#"),
        ("\x1b[1;31mERROR\x1b[0m disk", "error disk"),
        (" ... \n", ""),
    ],
)
def test_words(text, words):
    assert single_words(text) == set(words.split())


def test_only_the_start_of_a_text_is_paired():
    words = words_of({"text": " ".join(f"w{i}" for i in range(100))})
    pairs = {word for word in words if " " in word}
    assert pairs == {f"w{i} w{i + 1}" for i in range(PAIRED_WORDS - 1)}


@settings(max_examples=500)
@given(texts)
@example("a$" * 200)
def test_the_tokeniser_matches_its_twin(text):
    terms = decode({"text": text}).terms
    found = zip(terms.spell(list(range(len(terms.counts)))), terms.counts, strict=True)
    assert Counter(found) == Counter((shown(word), n) for word, n in tokenise(text).items())


@given(texts, st.sampled_from(["NFC", "NFD", "NFKD"]))
def test_normal_forms_make_no_difference(text, form):
    assert words_of({"text": unicodedata.normalize(form, text)}) == words_of({"text": text})


def test_a_long_repetitive_text_is_counted_rightly():
    """Its few words crowd into buckets that the sort has to give up on."""
    words = [f"w{i}" for i in range(3000)]
    counts = words_of({"text": " ".join(words * 200)})
    assert [counts[word] for word in words] == pytest.approx([10_000 / 3000] * 3000, rel=1e-3)
