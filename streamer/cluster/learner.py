"""The learner: the single process's daemon, which also publishes its model."""

import time
from concurrent.futures import Future

import msgspec

from streamer.checkpoint.format import Frame
from streamer.cluster import editions
from streamer.cluster.delivery import LearnerDelivery
from streamer.cluster.editions import Origin
from streamer.cluster.inbox import Inbox, Progress
from streamer.cluster.options import ClusterOptions
from streamer.cluster.orphans import Orphans
from streamer.cluster.publisher import Publisher
from streamer.cluster.schedule import WeightsSchedule
from streamer.cluster.throttle import Throttle
from streamer.daemon.daemon import Daemon
from streamer.daemon.reader import Decoded
from streamer.daemon.recovery import Beginning
from streamer.daemon.status import Status, Tally
from streamer.model.model import Model, Outcome
from streamer.records.decode import Decoder
from streamer.records.records import Records

TREE_SECONDS = 2.0  # between copies of the branches, which grow with every record that they take
STATE_YIELDS_SECONDS = 10.0
TREE_BYTES_A_SECOND = 100_000  # a large tree is copied less often


class Learner(Daemon):
    _delivery: LearnerDelivery
    _source: Inbox

    def __init__(
        self,
        model: Model,
        decoder: Decoder,
        source: Inbox,
        delivery: LearnerDelivery,
        tally: Tally,
        *,
        options: ClusterOptions,
        publisher: Publisher,
        throttle: Throttle,
        orphans: Orphans,
    ) -> None:
        super().__init__(model, decoder, source, delivery, tally)
        self._options, self._publisher = options, publisher
        self._throttle, self._orphans = throttle, orphans
        self._schedule = WeightsSchedule(options, model)
        self._tree_due = self._state_due = 0.0
        self._tree_records = 0
        self._tree_copy: Future[None] | None = None
        self._large_copy: Future[Future[None]] | None = None

    def status(self) -> Status:
        versions = {k: e.version for k, e in dict(self._publisher.current).items() if k != "state"}
        if "weights" in versions:  # they hold a tree too
            versions["tree"] = max(versions.values())
        return msgspec.structs.replace(
            super().status(),
            role="learner",
            model_versions=versions,
            sample_share=self._throttle.share,
        )

    def start(self, beginning: Beginning) -> None:
        super().start(beginning)
        current = self._publisher.current
        with self._turns.take():
            self._publish_tree().result()
            if "state" in current:  # a learner that keeps being restarted must still get to it
                age = max(0.0, time.time() - current["state"].time)
                self._state_due = time.monotonic() + self._options.state_seconds - age
            else:
                self._publish_state().result().result()
            origin = current["weights"].origin if "weights" in current else None
            if not origin or origin.fields != self._manifest.fields:
                self._publish_weights().result().result()

    def process(self, decoded: Decoded) -> Outcome | None:
        with self._turns.take():
            sources = self._orphans.foresee(self._model, decoded.records)
        self._orphans.prefetch(sources)
        outcome = super().process(decoded)
        with self._turns.take():
            if self._tree_is_due():
                self._publish_tree()
            copy = self._large_copy
            if copy is None or (copy.done() and copy.result().done()):
                overdue = time.monotonic() - self._state_due
                state = overdue >= 0 and self._is_past("state")
                # Weights go first, as a new branch may need them, but must not starve the state.
                if self._weights_are_due() and not (state and overdue > STATE_YIELDS_SECONDS):
                    self._publish_weights()
                elif state:
                    self._publish_state()
        return outcome

    def _learn(self, records: Records) -> Outcome:
        return self._orphans.teach(self._model, records.late_labels, super()._learn(records))

    def _offset(self) -> int:
        return sum(self._position.offsets.values())

    def _is_past(self, kind: editions.Kind) -> bool:
        """False during a replay, until the model is again as good as the published one."""
        origin, offset = self._publisher.current[kind].origin, self._offset()
        if origin is None or offset > origin.offset:
            return True
        # With nothing left to read, it is no replay: the learner topic has lost its end.
        return offset < origin.offset and not any(self._source.lag().values())

    def _weights_are_due(self) -> bool:
        latest = self._publisher.current["weights"]
        wanted = self._source.waiting_on == latest.version
        return self._is_past("weights") and self._schedule.due(latest.seconds, wanted=wanted)

    def _tree_is_due(self) -> bool:
        if time.monotonic() < self._tree_due or not (self._tree_copy and self._tree_copy.done()):
            return False
        self._tree_due = time.monotonic() + TREE_SECONDS
        grown = self._model.ledger.history.records != self._tree_records
        return grown and any(node.discovered for node in self._model.tree.nodes)

    def _publish_tree(self) -> Future[None]:
        tree = Frame.of(self._model.structure(), copy=True)
        self._tree_copy = self._delivery.tree(tree)
        self._tree_records = self._model.ledger.history.records
        size = len(tree.outline) + sum(array.nbytes for _, array in tree.arrays)
        self._tree_due = time.monotonic() + max(TREE_SECONDS, size / TREE_BYTES_A_SECOND)
        return self._tree_copy

    def _publish_weights(self) -> Future[Future[None]]:
        with self._tally.timing("snapshot"):
            weights = Frame.of(editions.weights_of(self._model), copy=True)
        self._large_copy = self._delivery.weights(weights, self._origin())
        self._schedule.published()
        return self._large_copy

    def _publish_state(self) -> Future[Future[None]]:
        with self._tally.timing("snapshot"):
            model = Frame.of(self._model.state(), copy=True)
        manifest = msgspec.structs.replace(self._manifest_now(), time=time.time())
        self._large_copy = self._delivery.state(manifest, model, self._origin())
        self._state_due = time.monotonic() + self._options.state_seconds
        return self._large_copy

    def _origin(self) -> Origin:
        return Origin(
            lineage=self._position.marks["identity"],
            options=self._model.options,
            fields=self._manifest.fields,
            offset=self._offset(),
            reached=Progress.at(self._position).reached,
            lead=self._schedule.lead(),
        )
