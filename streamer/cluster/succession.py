"""What a starting learner inherits: the later of its own checkpoint and the state in Kafka."""

import dataclasses
import logging
from contextlib import closing

import msgspec

from streamer.checkpoint import format
from streamer.checkpoint.journal import Entry
from streamer.checkpoint.store import Manifest, Stored
from streamer.cluster.editions import Edition, Kind, Notices, Shelf
from streamer.daemon import recovery
from streamer.errors import StreamerError
from streamer.settings import Settings
from streamer.transport.kafka.link import Link

log = logging.getLogger(__name__)


def check_right(settings: Settings, link: Link, local: Stored | None, inbox_name: str) -> None:
    """Refuse a learner that could not carry on the model, before it fences one that can."""
    with closing(Notices(link)) as notices:
        link.persist(notices.catch_up)
    state = notices.get("state", Edition)
    if not (state and state.origin):
        return
    if local:
        manifest = local.manifest
        lineage = manifest.inputs[manifest.input].marks.get("identity")
        if manifest.input != inbox_name or lineage != state.origin.lineage:
            raise StreamerError(
                f"{settings.run.state} holds another model than the one in {link.name}: to go on "
                "with the topic's, use an empty state directory; to replace it, stop the scorers, "
                "delete the topic and run `streamer kafka init`"
            )
    recovery.reconcile(settings, state.origin.options)


def inherit(link: Link, local: Stored | None, current: dict[Kind, Edition]) -> Stored | None:
    """With the last committed tree as its journal's last entry."""
    state, tree, stored = current.get("state"), current.get("tree"), local
    if not (state and state.origin):
        return local
    try:
        with closing(Shelf(link)) as shelf:
            if not local or _offset(local.manifest) < state.origin.offset:
                log.info("going on from the state in %s", link.name)
                content = link.persist(lambda: shelf.fetch(state))
                manifest = msgspec.convert(format.read(content), Manifest)
                stored = Stored(manifest, format.read(content), content.tell(), [], False, {})
            structure = format.read(link.persist(lambda: shelf.fetch(tree))) if tree else None
    except format.Damaged as error:
        raise StreamerError(f"{link.name}: {error}") from None
    assert stored
    # A checkpoint's branches are fresher than those of the same tree in Kafka.
    later = structure and structure["tree"]["version"] > stored.model["tree"]["version"]
    position = stored.manifest.inputs[stored.manifest.input]
    entry = Entry(position, structure=structure if later else None)
    return dataclasses.replace(stored, entries=[*stored.entries, entry])


def _offset(manifest: Manifest) -> int:
    return sum(manifest.inputs[manifest.input].offsets.values())
