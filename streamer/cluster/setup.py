"""Makes and examines the topics that some settings call for, in either layout."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from kafka import errors

from streamer.cluster import topics
from streamer.cluster.topics import LEARNER, MODEL, ORDINARY, Shape, Topics
from streamer.errors import SettingError, StreamerError
from streamer.settings import Settings
from streamer.transport.catalogue import KAFKA
from streamer.transport.kafka.client import Away
from streamer.transport.kafka.control import Admin
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import Link


class Need(NamedTuple):
    purpose: str
    endpoint: Endpoint
    shape: Shape = ORDINARY


def needs(settings: Settings, *, cluster: bool) -> list[Need]:
    addresses = {n: getattr(settings.run, n) for n in ("input", "output", "events", "rejects")}
    found = {
        name: Need(name, Endpoint.parse(address, settings.kafka))
        for name, address in addresses.items()
        if address and address.startswith(KAFKA)
    }
    if cluster:
        names = Topics.of(settings)
        found["rejects"] = Need("rejects", names.rejects)
        found["learner"] = Need("learner topic", names.learner, LEARNER)
        found["model"] = Need("model topic", names.model, MODEL)
    return list(found.values())


@contextmanager
def asking(endpoint: Endpoint) -> Iterator[Link]:
    """A link for one try: trouble that a daemon would wait out is an error here."""
    with closing(Link(endpoint, threading.Event(), lambda trouble: None)) as link, link.naming():
        try:
            yield link
        except Away as away:
            raise StreamerError(f"{link.name}: {away}") from None


def examine(link: Link, shape: Shape) -> tuple[int, list[str]]:
    """How many partitions the topic has, 0 if it is missing; and what is wrong with it."""
    topic = link.ask(lambda admin: admin.topic())
    if not topic:
        return 0, [f"it does not exist: run `{topics.INIT}` with these settings"]
    count = len(topic.partitions)
    return count, topics.faults(shape, count, link.ask(topics.configuration))


def create_all(settings: Settings, partitions: int, replicas: int | None) -> Iterator[str]:
    """A line for each topic. One that exists is never changed; if it is wrong, that is an error."""
    try:
        wanted = needs(settings, cluster=True)
    except SettingError:
        if settings.run.role != "single":
            raise
        wanted = needs(settings, cluster=False)
    if not wanted:
        raise SettingError("no setting names a topic, as --input kafka://host:port/topic would")
    faults = []
    for purpose, endpoint, shape in wanted:
        busy = purpose in ("input", "output")
        count = shape.partitions or (partitions if busy else 1)
        with asking(endpoint) as link:
            if not link.ask(lambda admin: admin.topic()) and _create(link, shape, count, replicas):
                yield f"created {endpoint.topic} ({purpose}) with {count} partition(s)"
            else:
                faults += [f"{link.name}: {fault}" for fault in examine(link, shape)[1]]
                yield f"found   {endpoint.topic} ({purpose})"
    if faults:
        raise StreamerError("; ".join(faults))


def _create(link: Link, shape: Shape, partitions: int, replicas: int | None) -> bool:
    """False if another process has just done so."""

    def create(admin: Admin) -> bool:
        configs = {name: str(value) for name, value in (shape.required | shape.advised).items()}
        with admin.translating():
            brokers = len(admin.raw.describe_cluster()["brokers"])
            topic = {
                "num_partitions": partitions,
                "replication_factor": replicas or min(3, brokers),
                "configs": configs,
            }
            try:
                admin.raw.create_topics({admin.endpoint.topic: topic}, wait_for_metadata=True)
            except errors.TopicAlreadyExistsError:
                return False
        return True

    return link.ask(create)
