"""A scorer: predicts with the learner's latest model, and keeps nothing that it cannot get back."""

import logging
import math
import threading
import time
from contextlib import closing
from typing import Any, NoReturn

import msgspec

from streamer.cluster import topics
from streamer.cluster.forwarding import Forwarder
from streamer.cluster.sharing import SharedSource
from streamer.cluster.subscription import Subscription, Weights
from streamer.cluster.topics import Topics, url
from streamer.daemon.handle import Unavailable
from streamer.daemon.rejects import RejectWriter
from streamer.daemon.run import serving
from streamer.daemon.status import Status, Tally
from streamer.records.decode import Decoder
from streamer.records.encode import encode_predictions
from streamer.settings import Settings
from streamer.transport.interface import Messages, Position, Stopped
from streamer.transport.kafka.link import Link
from streamer.transport.kafka.sink import KafkaSink
from streamer.transport.kafka.source import BATCH_MESSAGES

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0
SILENCE_SECONDS = 5.0  # after which the learner counts as down
ASK_SECONDS = 2.0  # between requests for weights
PATIENCE_SECONDS = 60.0  # with a learner that is up, but does not publish them
NO_MODEL = "waiting for the learner's first model"


def run_scorer(settings: Settings, stop: threading.Event) -> None:
    with closing(Scorer(settings, stop)) as scorer:
        with serving(msgspec.structs.replace(settings.run, console=None), scorer):
            try:
                scorer.start()
            except Stopped:
                return
            scorer.run()
        counts = scorer.status().counts
        log.info("done: %s predicted, %s rejected", f"{counts.predicted:,}", f"{counts.rejected:,}")


class Scorer:
    """A Handle that has only a status. One thread does all the work: more scorers add more."""

    _weights: Weights
    _rejects: RejectWriter

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        options, kafka = settings.run, settings.kafka
        self._settings, self._stop, self._topics = settings, stop, Topics.of(settings)
        self.decoder = Decoder(settings.fields, keep_text=False)
        self._tally = Tally(options.checkpoint_seconds)
        self._source = SharedSource(options.input, kafka, stop, self._settle)
        addresses = options.output, url(self._topics.rejects), url(self._topics.learner)
        self._sinks = [KafkaSink(address, kafka, stop) for address in addresses]
        self._output, self._reject_sink, to_learner = self._sinks
        self._forwarder = Forwarder(
            to_learner, settings.fields, settings.model.late_label_records, options.key_is_id
        )
        self._subscription = Subscription(self._topics.model)
        self._phase: str | None = NO_MODEL
        self._versions: dict[str, int] = {}
        self._position = Position()  # all before it has been written, if not yet acknowledged
        self._commit_due = self._ask_due = 0.0
        self._patient_until = math.inf

    def status(self) -> Status:
        troubles = [self._source.trouble, *(sink.trouble for sink in self._sinks)]
        waiting = self._phase and (self._subscription.trouble or self._phase)
        status = self._tally.status(next(filter(None, troubles), waiting), self._source.lag())
        return msgspec.structs.replace(
            status,
            role="scorer",
            model_versions=self._versions,
            learner_silence_seconds=time.monotonic() - self._subscription.heard,
        )

    def _refuse(self, request: Any) -> NoReturn:
        raise Unavailable("a scorer has only a copy of the model: ask the learner")

    call = curate = label = _refuse

    def start(self) -> None:
        """It joins the group last, so that it holds no partition that it cannot serve."""
        self._subscription.start()
        began = time.monotonic()
        while not self._subscription.weights:
            self._subscription.check()
            if time.monotonic() - began > SILENCE_SECONDS and not self._subscription.trouble:
                log.warning("%s in %s", NO_MODEL, url(self._topics.model))
                began = math.inf
            if self._stop.wait(0.05):
                raise Stopped(NO_MODEL)
        self._phase = "starting"
        self._swap()
        origin = self._weights.origin
        origin.require_fields(msgspec.to_builtins(self._settings.fields))
        keep_text = self._settings.model.keep_text and origin.options.keep_text
        self._rejects = RejectWriter(self._reject_sink, self._tally, keep_text)
        with closing(Link(self._topics.learner, self._stop, lambda trouble: None)) as link:
            topics.require(link, topics.LEARNER)
        for sink in self._sinks:
            sink.start(None, rewind=False)
        self._source.start(None)
        self._phase = None

    def run(self) -> None:
        source = self._source
        while True:
            self._swap()
            source.most = self._room()
            if (messages := source.read()) is None:
                break
            if messages.payloads:
                self._score(messages)
            self._position = messages.position
            self._tally.offsets = self._position.offsets
            if time.monotonic() >= self._commit_due:
                self._settle()
        self._phase = "stopping"
        self._settle()

    def close(self) -> None:
        self._subscription.close()
        self._source.close()
        for sink in self._sinks:
            sink.close()

    def _swap(self) -> None:
        """Take on whatever has been published since the last batch."""
        self._subscription.check()
        weights, tree = self._subscription.weights, self._subscription.tree
        assert weights
        if not self._versions or weights is not self._weights:
            self._weights, self._ask_due, self._patient_until = weights, 0.0, math.inf
            self._versions = {"weights": weights.version, "tree": weights.version}
        if tree and tree.version > self._versions["tree"]:
            weights.model.adopt(tree.structure)
            self._versions = {"weights": weights.version, "tree": tree.version}

    def _score(self, messages: Messages) -> None:
        tally, pulse = self._tally, self._subscription.pulse
        with tally.timing("decode"):
            keys = messages.keys if self._settings.run.key_is_id else None
            records = self.decoder.decode(messages.payloads, messages.sources, keys)
        with tally.timing("model"):
            predictions = self._weights.model.predict(records)
        with tally.timing("write"):
            self._forwarder.forward(messages, records, pulse.sample_share if pulse else 1.0)
            self._rejects.write(messages, records.rejects)
            if len(records):
                version = "{weights}-{tree}".format_map(self._versions)
                self._output.write(
                    encode_predictions(records, predictions, version),
                    messages.keys and [messages.keys[at] for at in records.positions],
                )
        tally.counts.predicted += len(records)
        tally.counts.labelled += len(records) - records.labels.count(None)
        tally.counts.late_labels += len(records.late_labels)

    def _settle(self) -> None:
        """Offsets are committed only once all that came of their records is acknowledged."""
        for sink in self._sinks:
            sink.flush()
        self._source.commit(self._position)
        self._commit_due = time.monotonic() + COMMIT_SECONDS

    def _room(self) -> int | None:
        """How many more records these weights may score; None if there is no limit.

        A young model is soon out of date. Unchecked, scorers would answer a whole backlog before
        the learner had published anything that it learned from it.
        """
        origin, pulse, source = self._weights.origin, self._subscription.pulse, self._source
        now = time.monotonic()
        up = pulse and pulse.running and now - self._subscription.heard < SILENCE_SECONDS
        if origin.lead is None or not up or now > self._patient_until:
            return None
        ahead = sum(
            max(0, at - max(origin.reached.get(name, 0), source.began.get(name, at)))
            for name, at in source.offsets().items()
        )
        room = max(1, math.ceil(origin.lead * source.portion)) - ahead
        if room <= 0 and now >= self._ask_due:
            self._forwarder.ask_for_weights(self._weights.version)
            self._ask_due = now + ASK_SECONDS
            self._patient_until = min(self._patient_until, now + PATIENCE_SECONDS)
        return min(max(room, 0), BATCH_MESSAGES)
