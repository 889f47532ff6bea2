"""An endless, seeded stream of synthetic support tickets."""

import re
from collections.abc import Iterator
from itertools import count
from random import Random

from streamer.demo.phrases import BACKGROUND, CLOSINGS, KINDS, NEW_KIND, OPENINGS

KNOWN_KINDS = [kind for kind in KINDS if kind != NEW_KIND]
NEW_KIND_SHARE = 0.12
CHOICE = re.compile(r"\[(.*?)]")
LETTERS = str.maketrans("0123456789", "bdfgklmnpr")


def tickets(
    seed: int = 0,
    *,
    warm_up: int = 1000,
    label_share: float = 0.1,
    new_kind_from: int | None = None,
    passing_words: int = 0,
) -> Iterator[dict[str, str]]:
    """Records with an `id`, a `text`, and their true class as `kind`, which the daemon ignores.

    The first `warm_up` have a `label`, as do `label_share` of the rest. From position
    `new_kind_from`, a kind that is never labelled joins in. Each ticket also holds
    `passing_words` words that come up a few times and then never again.
    """
    random = Random(seed)
    for position in count():
        begun = new_kind_from is not None and position >= new_kind_from
        new = begun and random.random() < NEW_KIND_SHARE
        kind = NEW_KIND if new else random.choice(KNOWN_KINDS)
        passing = [_passing_word(random, position, passing_words) for _ in range(passing_words)]
        text = " ".join([_write(random, kind), *passing])
        ticket = {"id": f"synthetic-{position}", "text": text, "kind": kind}
        if not new and (position < warm_up or random.random() < label_share):
            ticket["label"] = kind
        yield ticket


def _write(random: Random, kind: str) -> str:
    body = random.sample(KINDS[kind], random.choice((1, 2, 2, 3)))
    if random.random() < 0.85:
        body.insert(random.randint(0, len(body)), random.choice(BACKGROUND[kind.split("/")[0]]))
    if random.random() < 0.3:
        body.append(f"My reference is {random.randrange(100_000, 1_000_000)}.")
    text = " ".join([random.choice(OPENINGS), *body, random.choice(CLOSINGS)]).strip()
    return CHOICE.sub(lambda choices: random.choice(choices[1].split("|")), text)


def _passing_word(random: Random, position: int, per_ticket: int) -> str:
    """Drawn from a window that slides by one word for every two drawn."""
    number = position * per_ticket // 2 + random.randrange(1000 * per_ticket)
    return f"zz{number}".translate(LETTERS)
