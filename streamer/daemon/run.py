"""Puts a daemon together from its settings, and runs it until its input ends or it is stopped."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from streamer.checkpoint.store import Store
from streamer.daemon import recovery
from streamer.daemon.daemon import Daemon
from streamer.daemon.delivery import Delivery, Sinks
from streamer.daemon.guards import FormatCheck, RejectsCap
from streamer.daemon.handle import Handle
from streamer.daemon.reader import Reader
from streamer.daemon.report import progress_bar, summarise
from streamer.daemon.status import Tally
from streamer.errors import SettingError
from streamer.records.decode import Decoder
from streamer.records.labels import clean_label
from streamer.records.limits import RecordError
from streamer.settings import RunOptions, Settings, read_text
from streamer.transport.catalogue import KAFKA, make_sink, make_source
from streamer.transport.files import FileSink
from streamer.transport.interface import Source, Stopped

log = logging.getLogger(__name__)


def run(settings: Settings, stop: threading.Event) -> None:
    """Raises StreamerError unless all that was read has been answered and saved."""
    options, store = settings.run, Store(settings.run.state)
    taxonomy = read_taxonomy(options.taxonomy) if options.taxonomy else []
    with ExitStack() as stack:
        source = make_source(options.input, settings.kafka, stop, store.directory)
        stack.enter_context(closing(source))
        stack.enter_context(store.owned())
        stored = store.load(repair=True)
        model = recovery.open_model(settings, stored)
        sinks = _sinks(settings, store, source, stop)
        for sink in sinks:
            stack.enter_context(closing(sink))
        tally, keep_text = Tally(options.checkpoint_seconds), model.options.keep_text
        if stored:
            tally.checkpoint_time, tally.checkpoint_bytes = stored.manifest.time, stored.size_bytes
        delivery = stack.enter_context(closing(Delivery(store, source, sinks, tally, keep_text)))
        decoder = Decoder(settings.fields, keep_text)
        daemon = Daemon(model, decoder, source, delivery, tally)
        stack.enter_context(serving(options, daemon))
        try:
            beginning = recovery.begin(
                settings, store, stored, model.options, source, sinks, taxonomy
            )
        except Stopped:
            return
        daemon.start(beginning)
        log.debug("reading %s", source.name)
        # A topic's junk must not wedge its consumer, nor a bad stretch a file that began well.
        begun = beginning.manifest.inputs[source.name].offsets.get("bytes")
        form = FormatCheck(options.input, enabled=not (begun or options.input.startswith(KAFKA)))
        reader = Reader(source, decoder, tally, stop, options.key_is_id)
        with progress_bar(source, daemon, options):
            pump(reader, daemon, form, RejectsCap(options), stop)
        summarise(daemon, sinks.rejects.name if options.rejects else str(options.default_rejects))


def pump(
    reader: Reader, daemon: Daemon, form: FormatCheck, cap: RejectsCap, stop: threading.Event
) -> None:
    if failure := cap.failure():
        daemon.stop(save=True)
        raise failure
    try:
        with reader.reading() as batches:
            for decoded in batches:
                form.note(decoded, daemon.process(decoded))
                if form.failure or cap.failure():
                    stop.set()  # gently: the batches in hand may have come from a pipe
    except BaseException:
        daemon.abandon()
        raise
    if not (stop.is_set() or reader.failure):
        form.conclude()
    daemon.stop(save=not form.failure)
    if cause := form.failure or reader.failure or cap.failure():
        raise cause


@contextmanager
def serving(options: RunOptions, handle: Handle) -> Iterator[None]:
    """The console and the metrics, each only if it has been given an address."""
    with ExitStack() as stack:
        console_url = options.console_url
        if options.console:
            from streamer.console import server as console

            console_url = stack.enter_context(
                console.serve(options.console, handle, options.console_token, console_url)
            )
            log.info("console at %s", console_url)
        if options.metrics:
            from streamer.monitoring import server as monitoring

            url = stack.enter_context(monitoring.serve(options.metrics, handle, console_url))
            log.info("metrics at %s", url)
        yield


def read_taxonomy(path: str) -> list[str]:
    labels = []
    for number, line in enumerate(read_text(path, "--taxonomy").splitlines(), 1):
        if line.lstrip().partition(" ")[0] == "#":  # "#urgent" is a label
            continue
        try:
            labels.append(clean_label(line))
        except RecordError as error:
            raise SettingError(f"{path}:{number}: {error}") from None
    return [label for label in dict.fromkeys(labels) if label]


def _sinks(settings: Settings, store: Store, source: Source, stop: threading.Event) -> Sinks:
    options = settings.run
    sinks = Sinks(
        make_sink(options.output, settings.kafka, stop),
        make_sink(options.events, settings.kafka, stop),
        make_sink(options.rejects, settings.kafka, stop)
        if options.rejects
        # It goes by a name that stays true when the state directory is moved.
        else FileSink(options.default_rejects, options.default_rejects.name),
    )
    flags = {source.name: "--input"}
    default_rejects = None if options.rejects else str(options.default_rejects.resolve())
    for flag, sink in zip(("--output", "--events", "--rejects"), sinks, strict=True):
        other = flags.setdefault(sink.name, flag)
        if store.keeps(Path(sink.name)) or (flag != "--rejects" and sink.name == default_rejects):
            raise SettingError(f"{flag} names a file that belongs to the state: choose another")
        if other != flag and (other == "--input" or isinstance(sink, FileSink)):
            raise SettingError(f"{other} and {flag} are both {sink.name}: give each its own")
    return sinks
