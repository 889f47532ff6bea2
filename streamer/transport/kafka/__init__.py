"""Kafka as a source and a sink. Importing this package loads no client library."""
