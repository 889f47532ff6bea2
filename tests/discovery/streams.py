"""A seeded stream whose classes come and go on request, and a model that reads it."""

from collections import Counter
from copy import deepcopy
from functools import cache
from random import Random

from tests.support.model import feed, labels_of, new_model, restored

KNOWN = [f"{family}/{leaf}" for family in ("bank", "shop", "post") for leaf in ("a", "b", "c")]
JUNK = "junk"
BATCH = 500


def words(random, stem, vocabulary, count):
    """Some words are much more common than others."""
    return [f"{stem}{int(vocabulary ** random.random())}" for _ in range(count)]


def write(random, kind):
    """A kind is `family/leaf`, `family/leaf:subtopic`, a name with no family, or JUNK."""
    if kind == JUNK:
        return " ".join("".join(random.choices("bcdfghjklmnp", k=4)) for _ in range(12))
    path, _, subtopic = kind.partition(":")
    family, _, leaf = path.partition("/")
    if not leaf:
        return " ".join(words(random, family, 40, 14))
    text = words(random, "common", 2000, random.randint(4, 14)) + words(random, family, 40, 5)
    text += words(random, family + leaf, 40, 4 if subtopic else 8)
    if subtopic:
        text += words(random, subtopic, 20, 6)
    return " ".join(text)


class Run:
    def __init__(self, seed=0, **options):
        self.model = new_model(**{"detector": "groups", "topics": 2, "max_words": 2**15} | options)
        self.random = Random(seed)
        self.kinds = {}  # by id
        self.said = {}  # by id
        self.events = []

    def rows(self, count, extra=None, labelled=0.0, label_extra=False):
        """`extra` gives kinds their shares; KNOWN has the rest. `labelled` is a share too."""
        extra = extra or {}
        shares = [*extra.values(), *[(1 - sum(extra.values())) / len(KNOWN)] * len(KNOWN)]
        rows = []
        for kind in self.random.choices([*extra, *KNOWN], shares, k=count):
            row = {"id": f"r{len(self.kinds)}", "text": write(self.random, kind)}
            label = kind.partition(":")[0]
            if self.random.random() < labelled and (label_extra or label in KNOWN):
                row["label"] = label
            self.kinds[row["id"]] = kind
            rows.append(row)
        return rows

    def feed(self, rows):
        """Returns the events that these rows caused."""
        events = []
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            outcome = feed(self.model, batch)
            assert not outcome.rejects
            ids = [row["id"] for row in batch if "text" in row]
            self.said.update(zip(ids, labels_of(outcome.predictions), strict=True))
            events += [event for event in outcome.events if event["type"] != "drift_detected"]
        self.events += events
        return events

    def send(self, *arguments, **settings):
        return self.feed(self.rows(*arguments, **settings))

    def ids(self, kind):
        return [key for key, its_kind in self.kinds.items() if its_kind == kind]

    def share(self, kind, label, latest=60):
        """How many of a kind's latest records were given this label."""
        ids = self.ids(kind)[-latest:]
        return sum(self.said[key] == label for key in ids) / len(ids)

    def known_accuracy(self):
        return sum(self.share(kind, kind) for kind in KNOWN) / len(KNOWN)

    def kind_of(self, alert):
        return Counter(self.kinds[key] for key in alert["records"]).most_common(1)[0][0]

    def fork(self):
        copy = object.__new__(Run)
        vars(copy).update(deepcopy({k: v for k, v in vars(self).items() if k != "model"}))
        copy.model = restored(self.model)
        return copy


def types(events):
    return [event["type"] for event in events]


def taught(**options):
    """A run that has had a labelled warm-up."""
    return _taught(**options).fork()


def with_branch():
    """A run that has found the class `bank/z`, and its alert."""
    run = _with_branch().fork()
    (alert,) = run.events
    return run, alert


@cache
def _taught(**options):
    run = Run(**options)
    run.send(1200, labelled=1)
    run.send(800)
    return run


@cache
def _with_branch():
    run = taught()
    run.send(1500, {"bank/z": 0.1})
    return run
