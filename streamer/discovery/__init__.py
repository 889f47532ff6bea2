"""Finds classes that no label has named yet, and routes records to their branches."""
