"""TLS, mutual TLS and SASL, on the real broker's own listeners."""

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from tests.support.broker import KEY_PASSWORD, PASSWORD, USER
from tests.support.kafka import before_any_record
from tests.support.prometheus import fetch, free_address

PROTOCOLS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL"}


def start(pipeline, listener, variables=None, **changes):
    """With all that the listener calls for. A change of None takes a setting away."""
    broker, protocol = pipeline.topics.broker, PROTOCOLS[listener]
    names = ("input", "output", "events", "rejects")
    flags = {name: broker.url(getattr(pipeline, name), listener) for name in names}
    flags |= {"kafka_security_protocol": protocol, "log_level": "debug"}
    secrets = {}
    if protocol.endswith("SSL"):
        flags["kafka_ssl_ca_file"] = broker.folder / "ca.crt"
    if listener == "MTLS":
        flags["kafka_ssl_cert_file"] = broker.folder / "client.crt"
        flags["kafka_ssl_key_file"] = broker.folder / "client.key"
        secrets["STREAMER_KAFKA_SSL_KEY_PASSWORD"] = KEY_PASSWORD
    if protocol.startswith("SASL"):
        flags["kafka_sasl_username"] = USER
        secrets["STREAMER_KAFKA_SASL_PASSWORD"] = PASSWORD

    def given(settings):
        return {name: value for name, value in settings.items() if value is not None}

    return pipeline.start(variables=given(secrets | (variables or {})), **given(flags | changes))


def assert_no_secret(*texts):
    for text in texts:
        assert "secret-4711" not in text


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [
        ("TLS", None),
        ("MTLS", None),
        ("SASL", "SCRAM-SHA-256"),
        ("SASLTLS", "PLAIN"),
        ("SASLTLS", "SCRAM-SHA-512"),
    ],
)
def test_records_flow_and_no_secret_shows(pipeline, listener, mechanism):
    pipeline.feed(50)
    console = free_address()
    start(pipeline, listener, kafka_sasl_mechanism=mechanism, console=console).await_answers()
    assert_no_secret(pipeline.get("/metrics"), pipeline.get("/readyz"), fetch(f"http://{console}/"))
    pipeline.finish()
    stored = (file.read_bytes().decode("latin-1") for file in pipeline.job.state.iterdir())
    assert_no_secret(pipeline.log(), *stored)


def test_a_login_from_a_file_outlasts_a_broker_restart(pipeline, broker, tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    unset = {"STREAMER_KAFKA_SASL_PASSWORD": None}
    pipeline.feed(50)
    start(pipeline, "SASLTLS", unset, kafka_sasl_password_file=tmp_path / "password")
    pipeline.await_answers()
    broker.restart()
    pipeline.feed(50)
    pipeline.finish()


@pytest.mark.parametrize(
    ("listener", "variables", "changes", "cause"),
    [
        ("SASLTLS", {"STREAMER_KAFKA_SASL_PASSWORD": "wrong-secret-4711"}, {}, "uthentication"),
        ("TLS", {}, {"kafka_ssl_ca_file": None}, "certificate verify failed"),
        ("MTLS", {}, {"kafka_ssl_cert_file": None, "kafka_ssl_key_file": None}, "certificate"),
        ("MTLS", {"STREAMER_KAFKA_SSL_KEY_PASSWORD": "wrong-secret-4711"}, {}, "KEY_PASSWORD"),
    ],
    ids=["password", "unknown-authority", "no-client-certificate", "key-password"],
)
@before_any_record
def test_wrong_credentials_stop_it_with_the_cause(pipeline, listener, variables, changes, cause):
    assert cause in start(pipeline, listener, variables, **changes).last_words()
    assert_no_secret(pipeline.log())


@before_any_record
def test_a_certificate_for_another_host_name_is_refused(pipeline, broker):
    elsewhere = broker.url(pipeline.input, "TLS").replace("127.0.0.1", "localhost")
    assert "certificate verify failed" in start(pipeline, "TLS", input=elsewhere).last_words()


@before_any_record
def test_the_wrong_protocol_is_reported(pipeline, broker):
    pipeline.start(input=broker.url(pipeline.input, "TLS"))
    pipeline.await_unready("--kafka-security-protocol")
    assert pipeline.terminate() == 0


def allow(topics, kind, name, operation):
    """Once a resource has one rule, all else on it is denied."""
    resource = ResourcePattern(kind, name)
    with topics.admin() as admin:
        admin.create_acls([ACL(f"User:{USER}", "*", operation, ACLPermissionType.ALLOW, resource)])


def test_reading_and_writing_rights_are_enough(pipeline, topics):
    allow(topics, ResourceType.TOPIC, pipeline.input, ACLOperation.READ)
    allow(topics, ResourceType.GROUP, f"streamer.{pipeline.input}", ACLOperation.READ)
    for topic in (pipeline.output, pipeline.events, pipeline.rejects):
        allow(topics, ResourceType.TOPIC, topic, ACLOperation.WRITE)
    pipeline.feed(50)
    start(pipeline, "SASL").finish()


@pytest.mark.parametrize("denied", ["input", "output", "group"])
def test_a_missing_right_stops_it_and_loses_nothing(pipeline, topics, denied):
    if denied == "group":
        allow(topics, ResourceType.GROUP, f"streamer.{pipeline.input}", ACLOperation.DESCRIBE)
    else:
        allow(topics, ResourceType.TOPIC, getattr(pipeline, denied), ACLOperation.DESCRIBE)
    pipeline.feed(50)
    assert "authoriz" in start(pipeline, "SASL").last_words().lower()
    pipeline.start().finish()
