"""Failures that a user can act on."""


class StreamerError(Exception):
    """Names its cause in one line; commands print it without a traceback."""

    exit_status = 1
