"""Late labels whose records the learner does not hold: they were not sampled, or are too old."""

import dataclasses
from collections.abc import Collection

from streamer.cluster.recall import Original, Recall
from streamer.model.ledger import UNMATCHED
from streamer.model.model import Model, Outcome
from streamer.records.decode import Decoder
from streamer.records.records import LateLabel, Records


class Orphans:
    def __init__(self, recall: Recall, decoder: Decoder, key_is_id: bool) -> None:
        self._recall, self._decoder, self._key_is_id = recall, decoder, key_is_id
        self._prefetched: dict[str, Original] = {}

    def foresee(self, model: Model, records: Records) -> list[str]:
        """The sources that a batch's labels are likely to need."""
        ledger = model.ledger
        labels = [late for late in records.late_labels if late.source_of_record]
        arriving = set(records.ids if labels else ())
        return [
            str(late.source_of_record)
            for late in labels
            if late.id not in arriving and not ledger.recent.find(late.id, ledger.history.records)
        ]

    def prefetch(self, sources: list[str]) -> None:
        """It waits for the broker, so call it while others may use the model."""
        self._prefetched = self._recall.fetch(sources)

    def teach(self, model: Model, labels: list[LateLabel], outcome: Outcome) -> Outcome:
        """The outcome of a batch, once those of its labels that name a source have been used.

        A record that is read again enters as a labelled one. People choose what to label by its
        content, so it must not pass for part of the sample.
        """
        unmatched = {at for at, cause in outcome.rejects if cause == UNMATCHED}
        orphans = [
            (late.source_of_record, late)
            for late in labels
            if late.source_of_record and late.position in unmatched
        ]
        sources, at_hand = {source for source, _ in orphans}, self._prefetched
        originals = {source: at_hand[source] for source in sources & at_hand.keys()}
        originals |= self._recall.fetch(sources - at_hand.keys())
        if not originals:
            return outcome

        def decode(sources: Collection[str]) -> Records:
            keys = [originals[s].key for s in sources] if self._key_is_id else None
            return self._decoder.decode([originals[s].payload for s in sources], [*sources], keys)

        found, ledger = decode(originals), model.ledger
        ids = dict(zip(found.sources, found.ids, strict=True))
        held: list[LateLabel] = []  # these gave only a source, and the model goes by ids
        absent: dict[str, LateLabel] = {}
        solved = set()
        for source, late in orphans:
            if source in ids and late.id in (source, ids[source]):
                solved.add(late.position)
                if ledger.recent.find(ids[source], ledger.history.records):
                    held.append(late._replace(id=ids[source]))
                else:
                    absent.pop(source, None)  # the last label counts, in its own place
                    absent[source] = late
        ledger.unmatched -= len(solved)
        labelled = dataclasses.replace(
            decode(absent),
            labels=[late.label for late in absent.values()],
            positions=[late.position for late in absent.values()],
        )
        events = list(outcome.events)
        rejects = [reject for reject in outcome.rejects if reject.position not in solved]
        for records in (dataclasses.replace(decode([]), late_labels=held), labelled):
            more = model.process(records)
            events += more.events
            rejects += more.rejects
        return Outcome(outcome.predictions, events, sorted(rejects))
