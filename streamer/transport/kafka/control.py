"""Questions to the broker, and group membership: on kafka-python, whichever client moves records.

Speed does not matter here, and librdkafka aborts the process if it is asked about a group while
the broker is down.
"""

from collections.abc import Iterable
from typing import NamedTuple

import kafka
from kafka import TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.protocol.consumer import OffsetSpec

from streamer.transport.kafka.client import Away, Connection, Offsets, Refused
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.python_client import Consumer, Session


class Topic(NamedTuple):
    id: str  # differs when a topic is created again under the same name
    partitions: frozenset[int]


class Admin(Session, Connection):
    """Asks questions, and changes nothing."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, kafka.KafkaAdminClient)

    def topic(self) -> Topic | None:
        with self.translating():
            (found,) = self.raw.describe_topics([self.endpoint.topic])
            error = errors.for_code(found["error_code"])
            if error is errors.UnknownTopicOrPartitionError:
                return None
            if error is not errors.NoError:
                raise error()
        partitions = frozenset(one["partition_index"] for one in found["partitions"])
        return Topic(str(found.get("topic_id") or ""), partitions)

    def offsets(self, partitions: Iterable[int], *, end: bool) -> Offsets:
        """Where partitions begin, or where their committed records end."""
        which = OffsetSpec.LATEST if end else OffsetSpec.EARLIEST
        wanted = dict.fromkeys(map(self.place, partitions), which)
        with self.translating():
            found = self.raw.list_partition_offsets(wanted, "read_committed")
        return {place.partition: answer.offset for place, answer in found.items()}

    def message_limit(self) -> int | None:
        """The topic's max.message.bytes, if this user may read it."""
        topic, name = self.endpoint.topic, "max.message.bytes"
        with self.translating():
            resource = ConfigResource("topic", topic, [name])
            found = self.raw.describe_configs([resource], config_filter="all")["topic"][topic]
        return int(found[name]["value"]) if name in found else None

    def members(self) -> set[str]:
        """The client ids in the consumer group."""
        group = self.endpoint.group
        with self.translating():
            found = self.raw.describe_groups([group])[group]
        if found["error"] and "GroupIdNotFound" not in found["error"]:
            raise (Refused if "Authorization" in found["error"] else Away)(found["error"])
        return {member["client_id"] for member in found["members"]}

    def close(self) -> None:
        self.raw.close()


class Member(Consumer, Connection, kafka.ConsumerRebalanceListener):
    """Is in the consumer group, but reads nothing."""

    def __init__(self, endpoint: Endpoint, client_id: str) -> None:
        super().__init__(
            endpoint, group_id=endpoint.group, client_id=client_id, auto_offset_reset="latest"
        )
        self.raw.subscribe([endpoint.topic], listener=self)

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.raw.pause(*assigned)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        pass

    def attend(self, seconds: float) -> bool:
        """Join the group or stay in it, and say whether that has succeeded."""
        self.poll(seconds)
        return self.raw.group_metadata().state == "<stable>"

    def commit(self, offsets: Offsets) -> None:
        places = {self.place(part): kafka.OffsetAndMetadata(at) for part, at in offsets.items()}
        with self.translating():
            self.raw.commit(places, self.endpoint.timeout_ms)
