"""Failures that a user can act on."""


class StreamerError(Exception):
    """Names its cause in one line; commands print it without a traceback."""

    exit_status = 1


class SettingError(StreamerError):
    """A setting that is unknown, missing or out of range."""

    exit_status = 2  # as for any other mistake on the command line
