"""Ten million synthetic records through a pipe, with a vocabulary that never stops changing.

    python -m benchmarks.endurance [RECORDS]

Prints throughput, memory and accuracy for each tenth of the run. It passes if memory stays under
1 GB, the last tenth is within 10% of the second's speed, and accuracy holds. Linux only.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import click
import numpy as np

from streamer.demo.tickets import tickets
from tests.support.daemon import STREAMER

POOL = 50_000  # tickets; writing every record afresh would be slower than the daemon
BLOCK = 1000
PASSING_WORDS = 5  # a record; each comes up about twice, and then never again
WORD_LETTERS = 7
LABEL_EVERY, WARM_UP = 10, 2000
SCORE_EVERY = 23


class Tenth(NamedTuple):
    records_per_second: float
    resident_mb: float
    peak_mb: float
    accuracy: float


def blocks(records: int) -> Iterator[bytes]:
    """Tickets from the pool, each with passing words. Its id ends with its true class."""
    pool = [
        (ticket["kind"].encode(), json.dumps(ticket["text"])[1:-1].encode())
        for ticket in islice(tickets(), POOL)
    ]
    random = np.random.default_rng(0)
    for start in range(0, records, BLOCK):
        picks = random.integers(POOL, size=min(BLOCK, records - start)).tolist()
        passing = passing_words(random, start)
        lines = []
        for at, pick in enumerate(picks, start):
            kind, text = pool[pick]
            label = b',"label":"%b"' % kind if at < WARM_UP or at % LABEL_EVERY == 0 else b""
            fields = (at, kind, text, passing[at - start], label)
            lines.append(b'{"id":"%d %b","text":"%b%b"%b}\n' % fields)
        yield b"".join(lines)


def passing_words(random: np.random.Generator, start: int) -> list[bytes]:
    """For each record of a block, words from a window that slides on with the stream."""
    window = BLOCK * PASSING_WORDS
    numbers = start * PASSING_WORDS // 2 + random.integers(window, size=(BLOCK, PASSING_WORDS, 1))
    letters = (numbers // 26 ** np.arange(WORD_LETTERS + 1) % 26 + ord("a")).astype(np.uint8)
    letters[..., -1] = ord(" ")
    return [b" " + row.tobytes() for row in letters]


def feed(pipe: IO[bytes], records: int) -> None:
    with pipe:
        pipe.writelines(blocks(records))


def memory_mb(pid: int, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def watch(daemon: subprocess.Popen[bytes], records: int) -> Iterator[Tenth]:
    assert daemon.stdout
    for _ in range(10):
        start, hits = time.perf_counter(), []
        for line in islice(daemon.stdout, 0, records // 10, SCORE_EVERY):
            said = json.loads(line)
            hits.append(said["label"] == said["id"].partition(" ")[2])
        if not hits:
            raise click.ClickException("the daemon stopped early")
        rate = records // 10 / (time.perf_counter() - start)
        memory = (memory_mb(daemon.pid, field) for field in ("VmRSS", "VmHWM"))
        yield Tenth(rate, *memory, sum(hits) / len(hits))


@click.command(help=__doc__)
@click.argument("records", type=click.IntRange(min=10_000), default=10_000_000)
def main(records: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events")
        command = [*STREAMER, "run", "--input=-", "--output=-", f"--events={events}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 2**20}
        with subprocess.Popen([*command, f"--state={folder}/state"], **pipes) as daemon:
            threading.Thread(target=feed, args=(daemon.stdin, records), daemon=True).start()
            print("tenth  records/s  resident MB  peak MB  accuracy")
            tenths = []
            for tenth in watch(daemon, records):
                tenths.append(tenth)
                print("{:5} {:10,.0f} {:12.0f} {:8.0f} {:9.3f}".format(len(tenths), *tenth))
            daemon.stdout.read()
        alerts = events.read_text().count('"class_discovered"')
    second, last = tenths[1], tenths[-1]
    speed, change = (
        last.records_per_second / second.records_per_second,
        last.accuracy - second.accuracy,
    )
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    checks = {
        f"exit status {daemon.returncode}": daemon.returncode == 0,
        f"peak memory {peak_mb:.0f} MB": peak_mb < 1000,
        f"last tenth at {speed:.0%} of the second's speed": speed >= 0.9,
        f"accuracy changed by {change:+.3f}": change >= -0.01,
    }
    for finding, passed in checks.items():
        print("ok    " if passed else "FAILED", finding)
    print(f"{alerts} new-class alerts, on a stream with no new class")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
