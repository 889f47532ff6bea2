"""Finds what would stop a run, without starting one. It writes nothing and joins no group."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamer.checkpoint.store import Store
from streamer.cluster import setup, succession
from streamer.cluster.editions import Edition, Notices
from streamer.cluster.topics import MODEL, Topics
from streamer.console.guard import Guard
from streamer.daemon import recovery
from streamer.daemon.run import read_taxonomy
from streamer.errors import StreamerError
from streamer.monitoring import web
from streamer.settings import Settings
from streamer.transport.catalogue import KAFKA
from streamer.transport.kafka.client import Away
from streamer.transport.kafka.link import RETRY_SECONDS, Link


class Finding(NamedTuple):
    subject: str
    sound: bool
    detail: str  # what was found, or what to fix


def check(settings: Settings) -> Iterator[Finding]:
    run = settings.run
    yield _try("settings", partial(_settings, settings))
    for name in ("input", "output", "events", "rejects"):
        if (address := getattr(run, name)) and not address.startswith(KAFKA) and address != "-":
            yield _try(name, partial(_readable if name == "input" else _writable, address))
    if run.role != "scorer":
        yield _try("state", partial(_state, settings))
    unreachable = set()
    for need in setup.needs(settings, cluster=run.role != "single"):
        servers = need.endpoint.servers
        if servers in unreachable:
            continue
        try:
            with setup.asking(need.endpoint) as link:
                link.ask(lambda admin: admin.topic())
        except StreamerError as error:
            if "Authorization" not in str(error):  # which is one topic's fault
                unreachable.add(servers)
            yield Finding(need.purpose, False, str(error))
            continue
        finding = _try(need.purpose, partial(_topic, need))
        yield finding
        if need.shape is MODEL and finding.sound:
            yield _try("model", partial(_published, settings))


def _try(subject: str, look: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, look())
    except StreamerError as error:
        return Finding(subject, False, str(error))


def _settings(settings: Settings) -> str:
    run = settings.run
    if run.taxonomy:
        read_taxonomy(run.taxonomy)
    if run.metrics:
        web.split_address(run.metrics, "--metrics")
    if run.console and run.role != "scorer":
        host, _ = web.split_address(run.console, "--console")
        Guard(host, run.console_url or f"http://{run.console}", run.console_token)
    return f"role {run.role}"


def _readable(address: str) -> str:
    if os.path.isdir(address) or not os.access(address, os.R_OK):
        raise StreamerError(f"{address} is not a file that this user can read")
    return address


def _writable(address: str) -> str:
    path = Path(address)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise StreamerError(f"{address} cannot be written: check its folder and permissions")
    return address


def _state(settings: Settings) -> str:
    path = Path(settings.run.state).absolute()
    nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise StreamerError(f"{nearest} must be a directory that this user can write")
    stored = Store(path).load() if path.exists() else None
    if stored is None:
        return f"{path} holds no model yet"
    if stored.damage:
        raise StreamerError(f"{'; '.join(stored.damage.values())}: restore or delete it")
    recovery.reconcile(settings, stored.manifest.options)
    return f"{path} holds a sound checkpoint"


def _topic(need: setup.Need) -> str:
    with setup.asking(need.endpoint) as link:
        partitions, faults = setup.examine(link, need.shape)
        if not faults and need.purpose in ("input", "learner topic"):
            _group(link)
    if faults:
        raise StreamerError(f"{link.name}: {'; '.join(faults)}")
    return f"{link.name} has {partitions} partition(s)"


def _group(link: Link) -> None:
    """Tries the right to use it. A new broker sets up its groups only when it is first asked."""
    deadline = time.monotonic() + 3 * link.endpoint.options.timeout_seconds
    while True:
        try:
            link.ask(lambda admin: admin.members())
            return
        except Away:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)


def _published(settings: Settings) -> str:
    names, run = Topics.of(settings), settings.run
    with setup.asking(names.model) as link, closing(Notices(link)) as notices:
        notices.catch_up()
        weights = notices.get("weights", Edition)
        if not (weights and weights.origin):
            return "none is published yet; scorers will wait for the learner"
        if run.role == "learner":
            local = Store(run.state).load() if os.path.isdir(run.state) else None
            succession.check_right(settings, link, local, names.learner.name)
        else:
            weights.origin.require_fields(msgspec.to_builtins(settings.fields))
    return f"weights version {weights.version} is published"
