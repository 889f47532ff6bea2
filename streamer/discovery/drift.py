"""Tells a fresh subject within a known class, such as a news story, from a new class.

Both begin suddenly. But a subject's records are labelled like any others, the classifier tends to
be sure of them, and they soon stop. How much that must weigh depends on the stream: the more
subjects it has shown, the longer a group has to last before it is believed.
"""

import math

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints
from streamer.state import Stateful

HALF_LIFE = 1_000_000  # records, of the counts below
FIRST_ODDS = 0.02  # of a subject against a new class, before either has been seen
STRANGERS = 0.2  # the share of a new class's group that really belongs to known classes
AGREED, CERTAIN = 0.75, 0.95  # the classifier's mean probability: for one class, or for any
IF_SURE, IF_UNSURE = 1.5, -1.2  # log odds of a subject
USUAL_SUBJECT = 10  # members; the chance of outgrowing that falls with the square of the size
SUBJECT_FROM, CLASS_FROM = 2.0, -2.5  # log odds
LONGEST_PATIENCE = 80  # members


class Drift(Stateful):
    saved = ("subjects", "classes")

    def __init__(self) -> None:
        self.subjects = 0.0  # groups that labels have shown to be of known classes
        self.classes = 0.0  # groups that have been announced

    def advance(self, records: int) -> None:
        fade = 0.5 ** (records / HALF_LIFE)
        self.subjects, self.classes = self.subjects * fade, self.classes * fade

    def is_subject(
        self, labelled: Flags, rates: Doubles, guesses: Ints, certainty: Floats
    ) -> bool | None:
        """For each member: whether it has a label, the share of its time that had, and what the
        classifier made of it. None means that it is too early to say.
        """
        agreement = np.bincount(guesses + 1, certainty).max() / len(guesses)
        sure = agreement > AGREED or certainty.mean() > CERTAIN
        rates, members = rates.clip(max=0.99), len(labelled)
        unlabelled = np.log((1 - rates) / (1 - STRANGERS * rates))
        odds = math.log((self.subjects + FIRST_ODDS) / (self.classes + 1))
        odds += float(np.where(labelled, -math.log(STRANGERS), unlabelled).sum())
        lasting = 2 * math.log(max(members / USUAL_SUBJECT, 1))
        odds += IF_SURE if sure else IF_UNSURE - lasting
        if members >= LONGEST_PATIENCE:
            return odds > 0
        if odds > SUBJECT_FROM and labelled.any():
            return True
        nothing_to_fear = self.subjects < 1 and not labelled.any()
        return False if odds < CLASS_FROM or nothing_to_fear else None
