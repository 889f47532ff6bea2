"""What the console and the metrics cost a daemon at full load, and how quickly they answer.

    python -m benchmarks.console [ROUNDS]

The daemon reads texts, one in ten labelled, from a pipe that is never empty. The requests are those
of an open console; the browser itself belongs on the operator's machine, so none is started.
"""

import itertools
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tests import needs
from tests.support.daemon import json_lines, sample
from tests.support.live import Live

Record = dict[str, Any]

REQUESTS_PER_SECOND = 40  # while latency is measured: as from ten open consoles
RECORDS_PER_REQUEST = (1, 100)
BLOCK_RECORDS = 1000  # written to the pipe at a time
TAUGHT_RECORDS = 5000  # come first, with no new class among them
HELD_BACK = "space"  # the newsgroup that becomes a branch


def streams() -> Iterator[tuple[str, list[Record]]]:
    """Each has a class that no label names, so that the page of a new branch can be open."""
    yield "synthetic tickets", sample(50_000, new_kind_from=TAUGHT_RECORDS)
    if not (needs.DATA / "newsgroups.jsonl.gz").exists():
        print("newsgroups: skipped, as LABELLED_DATA does not hold it")
        return
    posts = needs.records("newsgroups")
    known = [post for post in posts if HELD_BACK not in post["label"]]
    later = [
        {"text": post["text"]} if i % 10 or HELD_BACK in post["label"] else post
        for i, post in enumerate(posts[TAUGHT_RECORDS:])
    ]
    yield "newsgroups", known[:TAUGHT_RECORDS] + later


@contextmanager
def full_load(daemon: Live, records: list[Record]) -> Iterator[None]:
    nameless = [record | {"id": None} for record in records]  # as they come round again
    starts = range(0, len(records), BLOCK_RECORDS)
    blocks = [json_lines(nameless[start : start + BLOCK_RECORDS]) for start in starts]
    done = threading.Event()

    def feed() -> None:
        with suppress(BrokenPipeError):
            for block in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(blocks)):
                daemon.process.stdin.write(block)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    yield
    done.set()
    feeder.join()


def rate(daemon: Live, page: list[str]) -> float:
    """Records a second, over one second. With a page, it is loaded and the metrics are scraped."""
    before = daemon.api("status")
    for route in page:
        daemon.request(f"/api/{route}")
    if page:
        daemon.scrape()
    time.sleep(max(0, before["time"] + 1 - time.time()))
    after = daemon.api("status")
    records = after["counts"]["predicted"] - before["counts"]["predicted"]
    return float(records / (after["time"] - before["time"]))


def seconds_taken(daemon: Live, route: str, body: Any = None) -> float:
    start = time.perf_counter()
    daemon.api(route, body)
    return time.perf_counter() - start


def measure_cost(daemon: Live, page: list[str], rounds: int) -> None:
    """Watched and unwatched seconds alternate, so that drift and other load fall on both."""
    rates: dict[bool, list[float]] = {False: [], True: []}
    for watched in (False, True, True, False) * rounds:
        rates[watched].append(rate(daemon, page if watched else []))
    alone, watched_rate = (statistics.mean(rates[watched]) for watched in (False, True))
    error = sum(statistics.variance(r) / len(r) for r in rates.values()) ** 0.5 / alone
    print(f"  records a second: {alone:,.0f} alone, {watched_rate:,.0f} with a console and scrapes")
    print(f"  cost: {1 - watched_rate / alone:.1%}, standard error {error:.1%} (target: under 5%)")


def measure_latency(daemon: Live, requests: list[tuple[str, Any]], count: int) -> None:
    waits: dict[str, list[float]] = defaultdict(list)
    for route, body in itertools.islice(itertools.cycle(requests), count):
        waits[route].append(seconds_taken(daemon, route, body))
        time.sleep(max(0, 1 / REQUESTS_PER_SECOND - waits[route][-1]))
    cuts = statistics.quantiles(itertools.chain(*waits.values()), n=100, method="inclusive")
    print(
        f"  {count} requests at full load: median {1000 * cuts[49]:.0f} ms, "
        f"99th percentile {1000 * cuts[98]:.0f} ms (target: under 100 ms)"
    )
    print("  slowest, in ms:", ", ".join(f"{k} {1000 * max(v):.0f}" for k, v in waits.items()))


def measure_classify(daemon: Live, texts: list[Record], requests: int) -> None:
    pool = itertools.cycle(texts)
    for size in RECORDS_PER_REQUEST:
        bodies = (list(itertools.islice(pool, size)) for _ in range(requests))
        seconds = sum(seconds_taken(daemon, "classify", body) for body in bodies)
        print(f"  classify when idle, {size} a request: {requests * size / seconds:,.0f} records/s")


def measure(daemon: Live, records: list[Record], rounds: int) -> None:
    texts = [{"text": record["text"]} for record in records[-2000:]]
    daemon.feed(records)
    newest = max(daemon.api("classes"), key=lambda row: row["class_id"])
    print(f"  the page of {newest['label']} is open")
    page = ["view", "events", f"classes/{newest['class_id']}"]
    reads = [(route, None) for route in ("status", *page, "topics", "rejects")]
    with full_load(daemon, records[TAUGHT_RECORDS:]):
        time.sleep(2)  # past the small steps of a young model
        measure_cost(daemon, page, rounds)
        trials = [("classify", texts[0]), ("explain", texts[0])]
        measure_latency(daemon, [*reads, *trials], 80 * rounds)
    while rate(daemon, []):  # until it has emptied the pipe
        pass
    measure_classify(daemon, texts, 30 * rounds)


def main(rounds: int = 10) -> None:
    """A round takes about seven seconds on each stream."""
    for name, records in streams():
        print(name)
        with (
            tempfile.TemporaryDirectory() as folder,
            Live(Path(folder), output=os.devnull).running() as daemon,
        ):
            measure(daemon, records, rounds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
