"""Puts a learner together from its settings, and runs it until it is stopped."""

import threading
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

import msgspec

from streamer.checkpoint.store import Store
from streamer.cluster import succession, topics
from streamer.cluster.delivery import LearnerDelivery, Nowhere
from streamer.cluster.inbox import Inbox
from streamer.cluster.learner import Learner
from streamer.cluster.orphans import Orphans
from streamer.cluster.publisher import Publisher
from streamer.cluster.recall import Recall
from streamer.cluster.throttle import Throttle
from streamer.cluster.topics import Topics, url
from streamer.daemon import recovery
from streamer.daemon.delivery import Sinks
from streamer.daemon.guards import FormatCheck, RejectsCap
from streamer.daemon.reader import Reader
from streamer.daemon.report import summarise
from streamer.daemon.run import pump, read_taxonomy, serving
from streamer.daemon.status import Tally
from streamer.records.decode import Decoder
from streamer.settings import Settings
from streamer.transport.interface import Stopped
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import Link
from streamer.transport.kafka.sink import KafkaSink

T = TypeVar("T")


def run_learner(settings: Settings, stop: threading.Event) -> None:
    names, store = Topics.of(settings), Store(settings.run.state)
    options = msgspec.structs.replace(settings.run, rejects=url(names.rejects))
    events = Endpoint.parse(options.events, settings.kafka)
    taxonomy = read_taxonomy(options.taxonomy) if options.taxonomy else []
    with ExitStack() as stack:

        def own(part: T) -> T:
            return stack.enter_context(closing(part))  # type: ignore[type-var]

        def link_to(endpoint: Endpoint) -> Link:
            return own(Link(endpoint, stop, lambda trouble: None))

        stack.enter_context(store.owned())
        local, link = store.load(repair=True), link_to(names.model)
        publisher, throttle = (
            own(Publisher(names.model, stop)),
            Throttle(settings.cluster.max_sample_share),
        )
        recall = own(Recall(link_to(names.input)))
        inbox = own(Inbox(names.learner, stop, publisher.author, recall, throttle))
        if local and local.manifest.input == names.input.name:
            inbox.learned_alone = local.manifest.inputs[names.input.name]
        starting = stack.enter_context(ExitStack())
        starting.enter_context(suppress(Stopped))  # nothing has been read, so it is a clean exit
        topics.require(link, topics.MODEL)
        for endpoint, shape in ((names.learner, topics.LEARNER), (events, topics.ORDINARY)):
            with closing(link_to(endpoint)) as other:
                topics.require(other, shape)
        succession.check_right(settings, link, local, inbox.name)
        pulse = publisher.take_over(link)
        stored = succession.inherit(link, local, publisher.current)
        del local
        link.close()

        model = recovery.open_model(settings, stored)
        sinks = Sinks(
            Nowhere(), Nowhere(), own(KafkaSink(url(names.rejects), settings.kafka, stop))
        )
        tally, keep_text = Tally(options.checkpoint_seconds), model.options.keep_text
        decoder = Decoder(settings.fields, keep_text)
        delivery = LearnerDelivery(
            *(store, inbox, sinks, tally, keep_text),
            publisher=publisher,
            settings=settings,
            events_topic=events.topic,
            learner_topic=names.learner.topic,
        )
        learner = Learner(
            *(model, decoder, inbox, own(delivery), tally),
            options=settings.cluster,
            publisher=publisher,
            throttle=throttle,
            orphans=Orphans(recall, decoder, options.key_is_id),
        )
        stack.enter_context(serving(options, learner))
        beginning = recovery.begin(settings, store, stored, model.options, inbox, sinks, taxonomy)
        throttle.resume(pulse.sample_share if pulse else 1.0)
        publisher.beat(lambda: throttle.share)
        learner.start(beginning)
        starting.close()
        reader = Reader(inbox, decoder, tally, stop, options.key_is_id)
        pump(reader, learner, FormatCheck(inbox.name, enabled=False), RejectsCap(options), stop)
        summarise(learner, sinks.rejects.name)
