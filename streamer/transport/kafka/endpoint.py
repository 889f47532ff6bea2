"""A kafka:// address and the settings to reach it, checked before anything connects."""

import re
import ssl
from dataclasses import dataclass

from streamer.errors import StreamerError
from streamer.transport.kafka.options import KafkaOptions

_SERVER = r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?"
_URL = re.compile(rf"kafka://({_SERVER}(?:,{_SERVER})*)/([A-Za-z0-9._-]{{1,249}})")


@dataclass(frozen=True)
class Endpoint:
    servers: str  # HOST:PORT[,HOST:PORT...]
    topic: str
    options: KafkaOptions

    @classmethod
    def parse(cls, url: str, options: KafkaOptions) -> "Endpoint":
        match = _URL.fullmatch(url)
        if not match:  # never quote it: people put passwords in addresses
            raise StreamerError(
                "a Kafka address is kafka://HOST:PORT[,HOST:PORT...]/TOPIC, with no user or "
                "password, and only letters, digits, '.', '_' and '-' in the topic"
            )
        endpoint = cls(match[1], match[2], options)
        endpoint._check_security()
        return endpoint

    @property
    def name(self) -> str:
        """Leaves out the brokers' addresses, which can change while the topic stays the same."""
        return f"kafka:{self.topic}"

    @property
    def group(self) -> str:
        return self.options.group or f"streamer.{self.topic}"

    @property
    def uses_tls(self) -> bool:
        return self.options.security_protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.options.security_protocol.startswith("SASL")

    @property
    def timeout_ms(self) -> int:
        return round(self.options.timeout_seconds * 1000)

    @property
    def session_ms(self) -> int:
        return round(self.options.session_seconds * 1000)

    def tls_context(self) -> ssl.SSLContext:
        options = self.options
        try:
            context = ssl.create_default_context(cafile=options.ssl_ca_file)
        except OSError as error:
            raise StreamerError(f"cannot use --kafka-ssl-ca-file: {error}") from None
        if options.ssl_cert_file:
            password = options.ssl_key_password or ""  # with None, OpenSSL would prompt
            try:
                context.load_cert_chain(options.ssl_cert_file, options.ssl_key_file, password)
            except OSError as error:
                raise StreamerError(
                    "cannot use --kafka-ssl-cert-file with --kafka-ssl-key-file; check both "
                    f"files and STREAMER_KAFKA_SSL_KEY_PASSWORD: {error}"
                ) from None
        return context

    def _check_security(self) -> None:
        """Settings that would have no effect are refused, lest a user believe in them."""
        options, protocol = self.options, self.options.security_protocol
        login = (options.sasl_username, options.sasl_password)
        if self.uses_sasl and not all(login):
            raise StreamerError(
                f"{protocol} needs --kafka-sasl-username, and STREAMER_KAFKA_SASL_PASSWORD "
                "or --kafka-sasl-password-file"
            )
        if any(login) and not self.uses_sasl:
            raise StreamerError(
                f"SASL settings are given, but --kafka-security-protocol is {protocol}"
            )
        if options.ssl_key_file and not options.ssl_cert_file:
            raise StreamerError("--kafka-ssl-key-file needs --kafka-ssl-cert-file")
        if self.uses_tls:
            self.tls_context()
        elif options.ssl_ca_file or options.ssl_cert_file:
            raise StreamerError(f"TLS files are given, but --kafka-security-protocol is {protocol}")
