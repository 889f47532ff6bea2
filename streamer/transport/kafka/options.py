"""Settings for Kafka. Importing this is cheap: it loads no client library."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

ClientName = Literal["kafka-python", "confluent-kafka"]
Protocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
Compression = Literal["none", "gzip", "lz4", "snappy", "zstd"]

SECRET = {"secret": True}


class KafkaOptions(Struct, frozen=True, kw_only=True):
    client: Annotated[ClientName, Meta(description="The Kafka client library.")] = "kafka-python"
    group: Annotated[
        str | None, Meta(description="The consumer group; streamer.TOPIC if not given.")
    ] = None
    start: Annotated[
        Literal["earliest", "latest"], Meta(description="Where a new state starts in the topic.")
    ] = "earliest"
    lost_offsets: Annotated[
        Literal["stop", "continue"],
        Meta(description="What to do when the topic no longer holds the next record."),
    ] = "stop"
    compression: Annotated[Compression, Meta(description="How outputs are compressed.")] = "lz4"
    timeout_seconds: Annotated[
        float, Meta(ge=1, le=300, description="Silence after which the broker counts as away.")
    ] = 10.0
    session_seconds: Annotated[
        float, Meta(ge=1, le=300, description="Silence after which the group drops a member.")
    ] = 10.0
    security_protocol: Annotated[Protocol, Meta(description="TLS, SASL or both.")] = "PLAINTEXT"
    ssl_ca_file: Annotated[
        str | None, Meta(description="PEM file of trusted authorities; else the system's.")
    ] = None
    ssl_cert_file: Annotated[
        str | None, Meta(description="PEM file of this client's certificate, for mutual TLS.")
    ] = None
    ssl_key_file: Annotated[str | None, Meta(description="PEM file of its key.")] = None
    ssl_key_password: Annotated[str | None, Meta(description="Unlocks the key.", extra=SECRET)] = (
        None
    )
    sasl_mechanism: Annotated[Mechanism, Meta(description="How to log in.")] = "SCRAM-SHA-512"
    sasl_username: Annotated[str | None, Meta(description="Who logs in.")] = None
    sasl_password: Annotated[
        str | None, Meta(description="That user's password.", extra=SECRET)
    ] = None

    def __repr__(self) -> str:
        shown = (name for name in self.__struct_fields__ if "password" not in name)
        return f"KafkaOptions({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"
