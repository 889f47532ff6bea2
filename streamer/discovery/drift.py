"""Tells a fresh subject within a known class from a new class, by the labels that it draws.

In content the two look alike. But where a share of known records is labelled, a subject's records
are labelled at that rate, and a new class's are not. The more such subjects a stream has shown,
the longer a group must go without labels before it is believed.
"""

import math

from streamer.state import Stateful

RATE_MEMORY = 2000  # records over which the label rate is averaged
HALF_LIFE = 500_000  # records, of the counts below
STRANGERS = 0.2  # the share of a new class's group that really belongs to known classes
FIRST_ODDS = 0.02  # of a fresh subject against a new class, before either has been seen
SURE_OF_SUBJECT, SURE_OF_CLASS = 2.0, -2.5  # log odds
LONGEST_PATIENCE = 80  # members


class Drift(Stateful):
    saved = ("label_rate", "subjects", "classes")

    def __init__(self) -> None:
        self.label_rate = 0.0
        self.subjects = 0.0  # groups that labels have explained
        self.classes = 0.0  # groups that they have not

    def advance(self, records: int, labels: int) -> None:
        kept = math.exp(-records / RATE_MEMORY)
        fresh = labels * ((1 - kept) / records if records else 1 / RATE_MEMORY)
        self.label_rate = min(self.label_rate * kept + fresh, 1)
        fade = 0.5 ** (records / HALF_LIFE)
        self.subjects, self.classes = self.subjects * fade, self.classes * fade

    def is_subject(self, members: int, labelled: int, rate: float) -> bool | None:
        """For a group that arrived while `rate` of all records were labelled. None: too early."""
        rate = min(rate, 0.99)
        by_labels = labelled * -math.log(STRANGERS)
        by_labels += (members - labelled) * math.log((1 - rate) / (1 - STRANGERS * rate))
        odds = by_labels + math.log((self.subjects + FIRST_ODDS) / (self.classes + 1))
        if labelled and odds > SURE_OF_SUBJECT:
            return True
        if odds < SURE_OF_CLASS or rate * LONGEST_PATIENCE < 1:
            return False
        return None if members < LONGEST_PATIENCE else by_labels > 0
