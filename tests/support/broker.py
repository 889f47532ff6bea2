"""A real single-node Apache Kafka on loopback, run from its Maven Central jars.

`python -m tests.support.broker [PORT]` runs one until interrupted; `make kafka` does that.
"""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VERSION = "4.2.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamer"
JARS = CACHE / f"kafka-{VERSION}"
POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""
LIGHT_JVM = ("-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
CLUSTER_ID = "c3RyZWFtZXItYnJva2VyLQ"

USER, PASSWORD, KEY_PASSWORD = "streamer", "sasl-secret-4711", "key-secret-4711"
SECURE_LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL"}
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")


def download_jars():
    """Fetch the jars once for all checkouts. The folder appears only when it is complete."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "kafka.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if JARS.exists():
            return
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            Path(work, "pom.xml").write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            command = ["mvn", "-q", "-B", goal, "-DincludeScope=runtime", "-DoutputDirectory=jars"]
            subprocess.run(command, cwd=work, check=True)
            Path(work, "jars").rename(JARS)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


class Broker:
    """Keeps its ports and data across `stop` and `start`. `secure` adds TLS and SASL listeners."""

    def __init__(self, folder, *, port=None, secure=False, creates_topics=True, jvm=LIGHT_JVM):
        download_jars()
        self.folder = Path(folder)
        self._jvm = jvm
        self._process = None
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        if secure:
            protocols |= SECURE_LISTENERS
        self.addresses = {
            name: f"127.0.0.1:{port if port and name == 'PLAINTEXT' else free}"
            for name, free in zip(protocols, free_ports(len(protocols)), strict=True)
        }
        self.address = self.addresses["PLAINTEXT"]
        settings = self._settings(protocols) | (self._security() if secure else {})
        settings["auto.create.topics.enable"] = creates_topics
        lines = (f"{key}={value}\n" for key, value in settings.items())
        (self.folder / "server.properties").write_text("".join(lines))
        users = [f"--add-scram={name}=[name={USER},password={PASSWORD}]" for name in SCRAM]
        storage = ["kafka.tools.StorageTool", "format", "--standalone", "-t", CLUSTER_ID]
        if self._java(*storage, "-c", "server.properties", *users * secure).wait():
            raise RuntimeError(f"Kafka could not format its storage:\n{self._log()}")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def url(self, topic, listener="PLAINTEXT"):
        return f"kafka://{self.addresses[listener]}/{topic}"

    def start(self):
        if self._process:
            return
        self._process = self._java("kafka.Kafka", "server.properties")
        deadline = time.monotonic() + 180
        while "Kafka Server started" not in self._log():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{self._log()}")
            time.sleep(0.1)

    def stop(self):
        """Shut down in good order, as a rolling restart does."""
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Connections stay open and nothing answers, as in a long pause or a network split."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _end(self, how):
        if self._process:
            self._process.send_signal(how)
            self._process.wait()
            self._process = None

    def _java(self, *arguments):
        logging = "-Dorg.slf4j.simpleLogger"
        quiet = [
            f"{logging}.defaultLogLevel=warn",
            f"{logging}.log.kafka.server.KafkaRaftServer=info",
        ]
        with open(self.folder / "broker.log", "w") as log:
            return subprocess.Popen(
                ["java", *self._jvm, *quiet, "-cp", f"{JARS}/*", *arguments],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def _log(self):
        return (self.folder / "broker.log").read_text()

    def _settings(self, protocols):
        listeners = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": "data",
            "controller.quorum.bootstrap.servers": self.addresses["CONTROLLER"],
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 3000,  # how long a killed broker must wait to start
            "broker.heartbeat.interval.ms": 500,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "background.threads": 2,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.index.size.max.bytes": 1 << 20,
        }

    def _security(self):
        self._make_certificates()
        module = "org.apache.kafka.common.security"
        logins = dict.fromkeys(SCRAM, f"{module}.scram.ScramLoginModule required;")
        logins["PLAIN"] = f'{module}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": "ca.crt",
            "listener.name.mtls.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
        } | {
            f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
            for listener in ("sasl", "sasltls")
            for mechanism, login in logins.items()
        }

    def _make_certificates(self):
        """Leaves ca.crt, client.crt and client.key (locked with KEY_PASSWORD) in the folder."""

        def issue(name, *arguments):
            new = ["openssl", "req", "-x509", "-days", "30", "-newkey", "ec"]
            curve = ["-pkeyopt", "ec_paramgen_curve:P-256"]
            files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
            command = [*new, *curve, *files, *arguments]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

        signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
        issue("ca", "-noenc", "-addext", "keyUsage=keyCertSign")
        issue("broker", "-noenc", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        issue("client", "-passout", f"pass:{KEY_PASSWORD}", *signed)
        parts = [(self.folder / name).read_text() for name in ("broker.key", "broker.crt")]
        (self.folder / "broker.pem").write_text("".join(parts))


def main(port="9092"):
    from kafka import KafkaAdminClient

    if not (shutil.which("java") and (JARS.exists() or shutil.which("mvn"))):
        sys.exit("Kafka needs Java 17 or later, and Maven (mvn) for the first download.")
    try:
        socket.create_server(("127.0.0.1", int(port))).close()
    except OSError as error:
        sys.exit(f"Kafka cannot listen on 127.0.0.1:{port}: {os.strerror(error.errno)}.")
    print(f"Starting Kafka. Its jars are kept in {JARS}.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    topics = ["records", "predictions", "events", "rejects"]
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory() as folder,
        Broker(folder, port=port) as broker,
    ):
        with contextlib.closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
            admin.create_topics(topics)
        print(f"Kafka {VERSION} is at {broker.address}, with the topics {', '.join(topics)}.")
        print("Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
