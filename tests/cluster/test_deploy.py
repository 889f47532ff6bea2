"""The files in deploy/, checked by their own tools, and their commands run with no container.

Addresses and folders are swapped for ones that a test may use. Everything else is as written.
"""

import configparser
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from streamer.console.client import Client
from tests import needs
from tests.support.broker import JARS, LIGHT_JVM, Broker
from tests.support.cluster import Node
from tests.support.daemon import ROOT, STREAMER, Job, sample
from tests.support.kafka import Topics
from tests.support.prometheus import DEPLOY, eventually, free_address

DOCKERFILE = [
    line.split(None, 1)
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    if line and not line.startswith("#")
]
IMAGE = dict(DOCKERFILE)  # the last of each instruction
IMAGE_VARIABLES = dict(pair.split("=") for pair in IMAGE["ENV"].split() if "STREAMER_" in pair)
TOKEN = "0123456789abcdef"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose(*files):
    named = [f"--file={DEPLOY / name}" for name in files]
    config = call(needs.program("docker-compose"), *named, "config", "--format=json")
    return json.loads(config)["services"]


class Host:
    """Stands in for the machine or the pods that a manifest describes."""

    def __init__(self, folder, stack, brokers):
        self.folder, self._stack, self._brokers = folder, stack, brokers
        self.home = folder / "home"
        self.home.mkdir()
        script = folder / "streamer"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(STREAMER)} "$@"\n')
        script.chmod(0o755)
        self._path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.defpath])

    def localise(self, text, ports):
        text = re.sub(r"kafka://[^/]+", f"kafka://{self._brokers}", text)
        text = re.sub(r"(0\.0\.0\.0|127\.0\.0\.1):(9464|8080)\b", lambda m: ports[m[2]], text)
        return text.replace("/var/lib/streamer", str(self.home))

    def run(self, command, variables, ports=None):
        ports = ports or self.ports()
        command = [self.localise(word, ports) for word in command]
        call(*command, cwd=self.home, env=os.environ | self._variables(variables, ports))

    def start(self, command, variables, ports):
        log = self.folder / f"{ports['9464']}.log"
        node = Node(command, log, ports["9464"], ports["8080"], self._variables(variables, ports))
        self._stack.callback(node.kill)
        return node

    def ports(self):
        return {"9464": free_address(), "8080": free_address()}

    def _variables(self, variables, ports):
        local = {name: self.localise(value, ports) for name, value in variables.items()}
        return local | {"PATH": self._path, "PYTHONPATH": str(ROOT)}


def serves(topics, nodes, token):
    """Records go in, predictions come out, the console answers, and all stop in good order."""
    records = sample(200)
    topics.produce("records", records)
    wanted = {record["id"] for record in records}
    topics.read("predictions", lambda said: wanted <= {one["id"] for one in said})
    console = Client(nodes[0].console, token)
    eventually(lambda: console.call("view", dict)["figures"]["labels"] == 200, "it to learn")
    for node in reversed(nodes):
        node.terminate()


@pytest.fixture
def host(topics, tmp_path):
    """Manifests share topic names, so each test removes what it made."""
    with topics.admin() as admin:
        before = set(admin.list_topics())
    with ExitStack() as stack:
        yield Host(tmp_path, stack, topics.broker.address)
    with topics.admin() as admin:
        made = {name for name in admin.list_topics() if not name.startswith("__")} - before
        admin.delete_topics(list(made))


@pytest.mark.timeout(900)
def test_the_image_s_install_steps_give_a_working_command(tmp_path):
    source, prefix = tmp_path / "src", tmp_path / "opt"
    source.mkdir()
    allowed = (ROOT / ".dockerignore").read_text().split()
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for instruction, rest in DOCKERFILE:
        if instruction == "COPY" and not rest.startswith("--from"):
            for name in rest.split()[:-1]:
                assert f"!{name}" in allowed
                if (ROOT / name).is_dir():
                    shutil.copytree(
                        ROOT / name, source / name, ignore=shutil.ignore_patterns("*.so")
                    )
                else:
                    shutil.copy(ROOT / name, source)
        elif instruction == "RUN" and rest.startswith("python "):
            words = shlex.split(rest.replace("/opt/streamer", str(prefix)))
            words = [word for word in words[1:] if word != "--no-cache-dir"]
            call(sys.executable, *words, cwd=source, env=clean)
    shutil.rmtree(source)
    job = Job(tmp_path / "job", sample(300))
    (program,) = json.loads(IMAGE["ENTRYPOINT"])
    call(prefix / "bin" / program, *job.arguments(), cwd=tmp_path, env=clean)
    assert len(job.predictions()) == 300
    call(prefix / "bin/python", "-c", "import confluent_kafka", env=clean)
    assert int(IMAGE["USER"].partition(":")[0]) > 0


@pytest.mark.parametrize("more", [(), ("compose.cluster.yaml",)], ids=["single", "cluster"])
def test_compose(host, topics, tmp_path, more):
    services = compose("compose.yaml", *more)
    assert services.keys() >= {"kafka", "streamer", "prometheus", "alertmanager", "grafana"}
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        mounts = [mount for mount in service.get("volumes", []) if mount["type"] == "bind"]
        assert all(Path(mount["source"]).exists() for mount in mounts)
    for mount in services["prometheus"]["volumes"]:
        if mount["type"] == "bind":
            shutil.copy(mount["source"], tmp_path / Path(mount["target"]).name)
    call(needs.program("promtool"), "check", "config", tmp_path / "prometheus.yml")

    def command(service):
        entrypoint = service.get("entrypoint") or json.loads(IMAGE["ENTRYPOINT"])
        words = entrypoint + (service.get("command") or json.loads(IMAGE["CMD"]))
        return [word.replace("$$", "$") for word in words], IMAGE_VARIABLES | service["environment"]

    host.run(*command(services["init"]))
    daemons = {name: host.ports() for name in ("streamer", "scorer") if name in services}
    nodes = [host.start(*command(services[name]), ports) for name, ports in daemons.items()]
    for node, (name, ports) in zip(nodes, daemons.items(), strict=True):
        node.ready()
        host.run(services[name]["healthcheck"]["test"][1:], {}, ports)
    serves(topics, nodes, (host.home / "console-token").read_text().strip())


def test_compose_s_broker_settings_start_a_broker_that_takes_transactions(tmp_path):
    needs.program("java")
    variables = compose("compose.yaml")["kafka"]["environment"]
    ports = {port: free_address() for port in ("9092", "19092", "19093")}
    settings = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
            r"(kafka|[\d.]+):(\d+)", lambda match: ports[match[2]], value
        )
        for name, value in variables.items()
    } | {"log.dirs": "compose-data"}
    broker = Broker(tmp_path)
    (tmp_path / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    storage = ["kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c", "server.properties"]
    call("java", *LIGHT_JVM, "-cp", f"{JARS}/*", *storage, cwd=tmp_path)
    broker.address = ports["9092"]
    with broker:
        producer = Topics(broker).producer({"transactional.id": "test"})
        producer.init_transactions(120)
        producer.begin_transaction()
        producer.produce(Topics(broker).new("any"), b"{}")
        producer.commit_transaction(120)


def test_kubernetes(host, topics):
    import kubernetes_validate

    built = call(needs.program("kustomize"), "build", DEPLOY / "kubernetes")
    objects = {one["kind"]: one for one in yaml.safe_load_all(built)}
    for kind, one in objects.items():
        if kind not in ("ScaledObject", "PodMonitor"):  # their schemas come with their operators
            kubernetes_validate.validate(one, kubernetes_validate.utils.latest_version(), True)
    settings = objects["ConfigMap"]["data"]
    scaling = objects["ScaledObject"]["spec"]
    trigger = scaling["triggers"][0]["metadata"]
    assert scaling["scaleTargetRef"]["name"] == objects["Deployment"]["metadata"]["name"]
    assert "kafka://{bootstrapServers}/{topic}".format_map(trigger) == settings["STREAMER_INPUT"]

    def command(container):
        assert container["envFrom"][0]["configMapRef"] == {
            "name": objects["ConfigMap"]["metadata"]["name"]
        }
        own = {one["name"]: one.get("value", TOKEN) for one in container.get("env", [])}
        return json.loads(IMAGE["ENTRYPOINT"]) + container["args"], IMAGE_VARIABLES | settings | own

    started = []
    for kind in ("StatefulSet", "Deployment"):
        pod = objects[kind]["spec"]["template"]["spec"]
        for container in pod.get("initContainers", []):
            host.run(*command(container))
        (container,) = pod["containers"]
        started.append((container, host.start(*command(container), host.ports())))
    for container, node in started:
        numbers = {port["name"]: port["containerPort"] for port in container["ports"]}
        node.ready()
        for probe in (part["httpGet"] for name, part in container.items() if "Probe" in name):
            assert settings["STREAMER_METRICS"].endswith(f":{numbers[probe['port']]}")
            assert node.get(probe["path"]) in ("alive\n", "ready\n")
    serves(topics, [node for _, node in started], TOKEN)
    with topics.admin() as admin:  # what the autoscaler reads
        (offsets,) = admin.list_group_offsets(trigger["consumerGroup"]).values()
    assert sum(at.offset for place, at in offsets.items() if place.topic == trigger["topic"]) == 200


def test_systemd(host, topics, tmp_path):
    text = (DEPLOY / "systemd/streamer.service").read_text()
    text = text.replace("/opt/streamer/bin", str(tmp_path)).replace("/etc/streamer", str(tmp_path))
    (tmp_path / "streamer.service").write_text(text)
    verify = [needs.program("systemd-analyze"), "verify", tmp_path / "streamer.service"]
    verdict = subprocess.run(verify, capture_output=True, text=True)
    assert verdict.returncode == 0 and "streamer.service" not in verdict.stderr, verdict.stderr

    unit, ports = configparser.ConfigParser(), host.ports()
    unit.read_string(text)
    example = (DEPLOY / "systemd/streamer.toml").read_text()
    (tmp_path / "streamer.toml").write_text(host.localise(example, ports))
    command = shlex.split(unit["Service"]["ExecStart"])
    variables = dict([unit["Service"]["Environment"].split("=")])
    host.run([command[0], "kafka", "init", *command[2:]], {})
    serves(topics, [host.start(command, variables, ports).ready()], None)
