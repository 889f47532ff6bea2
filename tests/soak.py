"""Kills the daemon and restarts its broker, again and again, under load.

    python -m tests.soak [--kills 100] [--broker-restarts 5] [--rate 1000] [--seed 0]

It passes if every record is answered, none is learned twice, and no event is lost or given a
second id. New classes and drifts keep coming, so that there are events to lose. The two client
libraries take turns on the one state.
"""

import json
import random
import string
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from threading import Event

import click

from streamer.demo.tickets import KNOWN_KINDS, tickets
from tests.support.broker import Broker
from tests.support.kafka import CLIENTS, Topics
from tests.support.pipeline import Pipeline
from tests.support.prometheus import eventually

WARM_UP = 3000
NEW_SHARE, BAD_EVERY, FEED_SECONDS = 0.1, 5, 0.2
EARLY_KILLS = 0.15  # the share that come while it is still starting or recovering


def eventful(seed, period):
    """Tickets. In each period an unlabelled class of made-up words joins, and labels swap over."""
    chance = random.Random(seed)
    swapped = dict(zip(KNOWN_KINDS, reversed(KNOWN_KINDS), strict=True))
    for position, ticket in enumerate(tickets(seed, label_share=0.2)):
        era, step = divmod(position - WARM_UP, period)
        if step == 0:
            words = ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(30)]
        if era >= 0 and chance.random() < NEW_SHARE:
            ticket = {"id": ticket["id"], "text": " ".join(chance.sample(words, 12))}
        elif era % 4 > 1 and era > 0 and "label" in ticket:
            ticket["label"] = swapped[ticket["label"]]
        yield ticket


@contextmanager
def load(pipeline, rate):
    """Feeds it from another thread, through broker restarts, and some bad records too."""
    done, failures = Event(), []
    settings = {"message.timeout.ms": 0, "on_delivery": lambda error, _: failures.append(error)}
    producer = pipeline.topics.producer(settings | {"delivery.report.only.error": True})

    def feed():
        for turn in cycle(range(BAD_EVERY)):
            if done.wait(FEED_SECONDS):
                return
            records = list(islice(pipeline.stream, round(rate * FEED_SECONDS)))
            pipeline.sent += records
            for record, key in zip(records, pipeline.keys(records), strict=True):
                producer.produce(pipeline.input, json.dumps(record), key)
            if turn == 0:
                producer.produce(pipeline.input, b"not a record")
            producer.poll(0)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            yield
        finally:
            done.set()
        feeding.result()
    assert producer.flush(120) == 0 and not failures, failures[:1]


def await_answering(pipeline, beyond=0):
    eventually(
        lambda: pipeline.metric("streamer_records_total") > beyond and pipeline.ready(),
        "the daemon to answer records",
        seconds=180,
    )


def restart_broker(pipeline, how):
    """The daemon must ride it out, without a restart of its own."""
    await_answering(pipeline)
    how()
    pipeline.topics.broker.start()
    await_answering(pipeline, beyond=pipeline.metric("streamer_records_total"))


def soak(topics, folder, *, kills, broker_restarts, rate, period, seed=0, say=lambda _: None):
    """Raises AssertionError if the promise is broken. Otherwise gives what went through."""
    chance, broker = random.Random(seed), topics.broker
    restarts = Counter((2 * n + 1) * kills // (2 * broker_restarts) for n in range(broker_restarts))
    endings = cycle([broker.kill, broker.stop])
    with Pipeline(topics, folder, stream=eventful(seed, period)) as pipeline:
        pipeline.feed(WARM_UP)
        with load(pipeline, rate):
            for kill in range(kills):
                pipeline.start(kafka_client=chance.choice(CLIENTS))
                for _ in range(restarts[kill]):
                    restart_broker(pipeline, next(endings))
                if chance.random() > EARLY_KILLS:
                    await_answering(pipeline)
                time.sleep(chance.uniform(0, 2))
                assert pipeline.process.poll() is None, pipeline.log()
                pipeline.kill()
                say(f"kill {kill + 1}: {len(pipeline.sent):,} records sent")
        predictions = pipeline.start().finish(seconds=900)
        rejects = {reject["source"] for reject in topics.read_all(pipeline.rejects)}
        assert len(rejects) == topics.size(pipeline.input) - len(pipeline.sent)
        events = topics.read_all(pipeline.events)
    distinct = {event["event_id"]: event["type"] for event in events}
    return Counter(distinct.values()) | Counter(
        records=len(pipeline.sent),
        labels=sum("label" in record for record in pipeline.sent),
        rejects=len(rejects),
        repeated_predictions=len(predictions) - len(pipeline.sent),
        repeated_events=len(events) - len(distinct),
    )


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(min=1), default=100)
@click.option("--broker-restarts", type=click.IntRange(min=0), default=5)
@click.option("--rate", type=click.IntRange(min=10), default=1000, help="Records a second.")
@click.option("--seed", default=0)
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for logs and state.")
def main(keep, rate, **plan):
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        (folder / "broker").mkdir(parents=True)
        with Broker(folder / "broker", creates_topics=False) as broker:
            plan |= {"rate": rate, "period": 15 * rate, "say": click.echo}
            totals = soak(Topics(broker), folder / "daemon", **plan)
    for name, total in totals.items():
        click.echo(f"{total:>10,} {name.replace('_', ' ')}")
    click.echo("No record was lost or learned twice. No event was lost or given a second id.")


if __name__ == "__main__":
    main()
