"""Where a run begins: from nothing, from a clean stop, or from a crash."""

import logging
from dataclasses import dataclass

import msgspec

from streamer.checkpoint.journal import Entry
from streamer.checkpoint.store import Manifest, Store, Stored, remember
from streamer.daemon.delivery import Sinks
from streamer.errors import SettingError, StreamerError
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.settings import Settings
from streamer.transport.interface import Source

log = logging.getLogger(__name__)

# The other options decide what the model stores, so they last as long as the state does.
ADJUSTABLE = (
    "false_alerts_per_million",
    "half_life",
    "max_classes",
    "late_label_records",
    "late_label_megabytes",
)


@dataclass(frozen=True)
class Beginning:
    manifest: Manifest
    entries: list[Entry]  # the journal
    new_labels: list[str]  # from the taxonomy
    # Nothing has changed, so reading on will repeat the journal exactly. Otherwise the model
    # adopts the journal's tree, and a checkpoint comes before the first record.
    exact: bool


def open_model(settings: Settings, stored: Stored | None) -> Model:
    if stored is None:
        return Model(settings.model)
    model = Model(reconcile(settings, stored.manifest.options))
    model.restore(stored.model)
    stored.model.clear()  # or it would keep each table alive after the model outgrows it
    return model


def begin(
    settings: Settings,
    store: Store,
    stored: Stored | None,
    options: ModelOptions,
    source: Source,
    sinks: Sinks,
    taxonomy: list[str],
) -> Beginning:
    """Start the input and the outputs, and work out how to take up the journal."""
    fields = msgspec.to_builtins(settings.fields)
    blank = Manifest(options=options, fields=fields, input="")
    before, entries = (stored.manifest, stored.entries) if stored else (blank, [])
    known = before.inputs.get(source.name)
    position = source.start(known)
    continuing = before.input == source.name
    if stored and stored.damage:
        can_catch_up = continuing and source.rereads and (source.resumed or position == known)
        _fall_back(store, stored, can_catch_up)

    interrupted = stored is not None and stored.interrupted
    for role, sink in enumerate(sinks):
        # The journal holds every event since the checkpoint; the rest must come from the input.
        will_repeat = sink is sinks.events or (continuing and source.resumed)
        was_writing = interrupted and before.destinations[role] == sink.name
        sink.start(before.outputs.get(sink.name), rewind=was_writing and will_repeat)

    declared = set(before.declared)
    new_labels = [label for label in taxonomy if label not in declared]
    manifest = msgspec.structs.replace(
        before,
        options=options,
        fields=fields,
        input=source.name,
        destinations=[sink.name for sink in sinks],
        inputs=remember(before.inputs, {source.name: position}),
        outputs=remember(before.outputs, {sink.name: sink.flush() for sink in sinks}),
        declared=before.declared + new_labels,
    )
    if interrupted:
        log.warning("the last run did not finish: going on from its checkpoint")
    if manifest == before and (source.repeats or not entries):
        return Beginning(manifest, entries, [], exact=True)

    labels = [Entry(entry.position, labels=entry.labels) for entry in entries if entry.labels]
    waiting = before.waiting + labels
    if not (continuing and source.rereads):  # their records will not come again
        waiting = [Entry(position, labels=entry.labels) for entry in waiting]
    unpublished = before.unpublished + [event for entry in entries for event in entry.events]
    manifest = msgspec.structs.replace(manifest, waiting=waiting, unpublished=unpublished)
    return Beginning(manifest, entries, new_labels, exact=False)


def reconcile(settings: Settings, stored: ModelOptions) -> ModelOptions:
    fixed = {k: v for k, v in msgspec.structs.asdict(stored).items() if k not in ADJUSTABLE}
    for name, value in fixed.items():
        if name in settings.given and (wanted := getattr(settings.model, name)) != value:
            raise SettingError(
                f"the setting {name} is {wanted}, but the model in {settings.run.state} was built "
                f"with {value}: remove the setting, or use a new state directory"
            )
    return msgspec.structs.replace(settings.model, **fixed)


def _fall_back(store: Store, stored: Stored, can_catch_up: bool) -> None:
    for path, cause in stored.damage.items():
        if not can_catch_up:
            raise StreamerError(
                f"{cause}. This input cannot supply what was learned since the one before. "
                "Restore the file, or delete it to go on from that older model"
            )
        log.error("%s; going back to the one before it, and reading the input from there", cause)
        store.set_aside(path)
