"""What a person watching a run sees: a progress bar, and a summary at the end."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from streamer.daemon.handle import Handle
from streamer.settings import RunOptions
from streamer.transport.interface import Source

log = logging.getLogger(__name__)

REFRESH_SECONDS = 0.2


@contextmanager
def progress_bar(source: Source, handle: Handle, options: RunOptions) -> Iterator[None]:
    """Only for an input with an end, and on a terminal that no results are going to."""
    shared = "-" in (options.output, options.events, options.rejects) and sys.stdout.isatty()
    if source.progress() is None or not sys.stderr.isatty() or shared:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    finished = threading.Event()

    def refresh() -> None:
        while not finished.wait(REFRESH_SECONDS):
            description = f"{handle.status().counts.predicted:,} records"
            bar.update(task, completed=source.progress(), description=description, refresh=True)

    terminal = Console(stderr=True)
    with Progress(console=terminal, auto_refresh=False, transient=True) as bar:
        task = bar.add_task("0 records", total=1)
        thread = threading.Thread(target=refresh, name="progress")
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()


def summarise(handle: Handle, rejects_name: str) -> None:
    status = handle.status()
    counts, seconds = status.counts, time.time() - status.started
    model = handle.call(lambda model: model.figures())
    accuracy, new_classes = model.accuracy.get("leaf"), len(model.awaiting_review)
    scored = "" if accuracy is None else f" (recent accuracy {accuracy:.1%})"
    parts = [
        f"{_count(counts.predicted, 'record')} in {seconds:.1f} s",
        _count(counts.labelled + counts.late_labels, "label") + scored,
        _count(new_classes, "new class", "es") + " to review",
        _count(counts.events, "event"),
        f"{counts.rejected:,} rejected" + (f" (see {rejects_name})" if counts.rejected else ""),
    ]
    if counts.predicted and not any(model.classes.values()):
        log.warning(
            "no record has had a `%s`, so no class was predicted; if labels are in another field, "
            "name it with --fields-label",
            handle.decoder.fields.label,
        )
    figures = msgspec.structs.asdict(counts)
    figures |= {"seconds": round(seconds, 3), "accuracy": accuracy, "new_classes": new_classes}
    log.info("done: %s", ", ".join(parts), extra={"figures": figures})


def _count(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else ending}"
