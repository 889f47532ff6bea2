"""The topics of a cluster: their names, and how they must be set up."""

import dataclasses
import re
from dataclasses import dataclass, field

import msgspec
from kafka.admin import ConfigResource

from streamer.errors import SettingError, StreamerError
from streamer.settings import Settings
from streamer.transport.catalogue import KAFKA
from streamer.transport.kafka.client import Away
from streamer.transport.kafka.control import Admin
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import Link

INIT = "streamer kafka init"
MESSAGE_BYTES = 768 << 10  # of a piece or a parcel; a broker takes 1 MiB by default
MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS


@dataclass(frozen=True)
class Shape:
    """`partitions` and `required` must hold. `advised` is only how a new topic is made."""

    partitions: int | None = None
    required: dict[str, str] = field(default_factory=dict)
    advised: dict[str, int | float] = field(default_factory=dict)


ORDINARY = Shape()
# One partition, because the learner tells a replay by the order of what it reads.
LEARNER = Shape(
    1, {"cleanup.policy": "delete"}, {"retention.ms": 7 * DAY_MS, "max.message.bytes": 1 << 20}
)
MODEL = Shape(
    3,
    {"cleanup.policy": "compact"},
    {
        "max.message.bytes": 1 << 20,
        "segment.bytes": 128 << 20,  # the open segment is never compacted
        "segment.ms": 10 * MINUTE_MS,
        "min.cleanable.dirty.ratio": 0.2,
        "min.compaction.lag.ms": 2 * MINUTE_MS,  # time to finish reading a superseded edition
        "delete.retention.ms": 60 * MINUTE_MS,
    },
)


@dataclass(frozen=True)
class Topics:
    input: Endpoint
    learner: Endpoint
    model: Endpoint
    rejects: Endpoint

    @classmethod
    def of(cls, settings: Settings) -> "Topics":
        """Raises SettingError unless the settings suit a cluster."""
        run, cluster = settings.run, settings.cluster
        given = {
            f"--{name}": _endpoint(f"--{name}", address, settings)
            for name in ("input", "output", "events", "rejects")
            if (address := getattr(run, name))
        }
        source = given["--input"]
        if given.get("--events", source).servers != source.servers:
            raise SettingError(
                "--events must name the same brokers as --input: "
                "a learner publishes an event and its branch in one transaction"
            )

        def beside(flag: str, name: str | None, ending: str) -> Endpoint:
            name = name or f"{source.group}.{ending}"
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise SettingError(f"{name!r} cannot be a topic's name: give another with {flag}")
            return given.setdefault(flag, dataclasses.replace(source, topic=name))

        learner = beside("--cluster-learner-topic", cluster.learner_topic, "learner")
        model = beside("--cluster-model-topic", cluster.model_topic, "model")
        rejects = given.get("--rejects") or beside("--rejects", None, "rejects")
        for flag, endpoint in given.items():
            for other, same in given.items():
                clash = other != flag and url(same) == url(endpoint)
                if clash and any(endpoint is own for own in (source, learner, model)):
                    raise SettingError(
                        f"{flag} and {other} are both {endpoint.topic}: give each its own"
                    )
        own_group = msgspec.structs.replace(
            settings.kafka, group=f"{source.group}.learner", start="earliest"
        )
        return cls(source, dataclasses.replace(learner, options=own_group), model, rejects)


def url(endpoint: Endpoint) -> str:
    return f"{KAFKA}{endpoint.servers}/{endpoint.topic}"


def configuration(admin: Admin) -> dict[str, str]:
    """The topic's settings; none if this user may not read them."""
    topic = admin.endpoint.topic
    with admin.translating():
        found = admin.raw.describe_configs([ConfigResource("topic", topic)], config_filter="all")
    return {name: entry["value"] for name, entry in found["topic"][topic].items()}


def faults(shape: Shape, partitions: int, configs: dict[str, str]) -> list[str]:
    """What is wrong with a topic that exists, each with its remedy."""
    found = []
    if shape.partitions not in (None, partitions):
        found.append(
            f"it must have {shape.partitions} partition(s), not {partitions}: "
            f"delete it, then run `{INIT}`"
        )
    for name, value in shape.required.items():
        if configs.get(name, value) != value:
            found.append(f"its {name} is {configs[name]}: set it to {value}")
    limit = int(configs.get("max.message.bytes", 1 << 20))
    if shape is not ORDINARY and limit < MESSAGE_BYTES * 9 // 8:
        found.append(f"its max.message.bytes is {limit}: set it to {1 << 20} or more")
    return found


def require(link: Link, shape: Shape) -> None:
    """Wait until the topic exists. Left to create it, a broker would get its settings wrong."""

    def look() -> list[str]:
        topic = link.ask(lambda admin: admin.topic())
        if not topic:
            raise Away(f"the topic does not exist; `{INIT}` creates it")
        return faults(shape, len(topic.partitions), link.ask(configuration))

    if found := link.persist(look):
        raise StreamerError(f"{link.name}: {'; '.join(found)}")


def _endpoint(flag: str, address: str, settings: Settings) -> Endpoint:
    if not address.startswith(KAFKA):
        raise SettingError(f"for a learner or a scorer, {flag} must be kafka://host:port/topic")
    return Endpoint.parse(address, settings.kafka)
