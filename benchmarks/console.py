"""What the console and the metrics cost a daemon at full load, and how quickly they answer.

    python -m benchmarks.console

The daemon reads synthetic tickets from a pipe that is never empty. The requests are those of an
open console page; the browser itself belongs on the operator's machine, so none is started.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from typing import IO, Any

from streamer.demo.tickets import tickets

PAGE = ("/api/status", "/api/view", "/api/events", "/api/classes/1")  # asked for once a second
RECORD = {"text": "I was charged twice for one order, please refund one of the payments"}
REQUESTS_PER_SECOND = 40  # while latency is measured: as from ten open consoles
RECORDS_PER_REQUEST = 100


class Daemon:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stderr
        self.pipe = process.stdin
        # It logs its two addresses first.
        lines = [process.stderr.readline().decode() for _ in range(2)]
        self.console, self.metrics = (HTTPConnection(n.split("//")[1].strip()) for n in lines)

    def ask(self, path: str, body: Any = None) -> bytes:
        connection = self.metrics if path == "/metrics" else self.console
        method, payload = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        connection.request(method, path, payload, {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {content!r}")
        return content

    def progress(self) -> tuple[int, float]:
        status = json.loads(self.ask("/api/status"))
        return status["counts"]["predicted"], status["time"]


@contextmanager
def running() -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *(sys.executable, "-c", "from streamer.cli import main; main()", "run"),
            *("--input=-", "--output=-", f"--events={folder}/events", f"--state={folder}/state"),
            *("--console=127.0.0.1:0", "--metrics=127.0.0.1:0"),
        ]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, stdin=pipe, stdout=nowhere, stderr=pipe) as process:
            try:
                yield Daemon(process)
            finally:
                process.terminate()


@contextmanager
def full_load(pipe: IO[bytes]) -> Iterator[None]:
    stream = (json.dumps(t | {"id": None}).encode() + b"\n" for t in tickets(warm_up=0))
    blocks = [b"".join(itertools.islice(stream, 2000)) for _ in range(25)]
    done = threading.Event()

    def feed() -> None:
        with suppress(BrokenPipeError):
            for block in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(blocks)):
                pipe.write(block)

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    yield
    done.set()
    feeder.join()


def rate(daemon: Daemon, *, watched: bool) -> float:
    """Records a second, over one second."""
    records, start = daemon.progress()
    for path in (*PAGE, "/metrics") if watched else ():
        daemon.ask(path)
    time.sleep(max(0, start + 1 - time.time()))
    records_after, end = daemon.progress()
    return (records_after - records) / (end - start)


def seconds_taken(request: Callable[..., bytes], *arguments: Any) -> float:
    start = time.perf_counter()
    request(*arguments)
    return time.perf_counter() - start


def measure_cost(daemon: Daemon, rounds: int) -> None:
    """Watched and unwatched seconds alternate, so that drift and other load fall on both."""
    rates: dict[bool, list[float]] = {False: [], True: []}
    for watched in (False, True, True, False) * rounds:
        rates[watched].append(rate(daemon, watched=watched))
    alone, watched_rate = (statistics.mean(rates[watched]) for watched in (False, True))
    error = sum(statistics.variance(r) / len(r) for r in rates.values()) ** 0.5 / alone
    print(f"records a second: {alone:,.0f} alone, {watched_rate:,.0f} with a console and scrapes")
    print(f"cost: {1 - watched_rate / alone:.1%}, standard error {error:.1%} (target: under 5%)")


def measure_latency(daemon: Daemon, requests: int) -> None:
    cycle = itertools.cycle([*((path,) for path in PAGE), ("/api/classify", RECORD)])
    waits = []
    for request in itertools.islice(cycle, requests):
        waits.append(seconds_taken(daemon.ask, *request))
        time.sleep(max(0, 1 / REQUESTS_PER_SECOND - waits[-1]))
    percentiles = statistics.quantiles(waits, n=100, method="inclusive")
    print(
        f"{requests} requests at full load: median {1000 * percentiles[49]:.0f} ms, "
        f"99th percentile {1000 * percentiles[98]:.0f} ms (target: under 100 ms)"
    )


def measure_classify(daemon: Daemon, requests: int) -> None:
    for records in (1, RECORDS_PER_REQUEST):
        body = [RECORD] * records
        seconds = sum(seconds_taken(daemon.ask, "/api/classify", body) for _ in range(requests))
        print(
            f"classify, {records} a request: {requests * records / seconds:,.0f} records a second"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7, help="each takes about six seconds")
    rounds = parser.parse_args().rounds
    with running() as daemon:
        with full_load(daemon.pipe):
            time.sleep(2)  # past the small batches of a young model
            measure_cost(daemon, rounds)
            measure_latency(daemon, 60 * rounds)
        while rate(daemon, watched=False):  # until it has emptied the pipe
            pass
        measure_classify(daemon, 50 * rounds)


if __name__ == "__main__":
    main()
