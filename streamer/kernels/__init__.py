"""Compiled loops. The sources are in core_ext/; the stubs here give their types."""
