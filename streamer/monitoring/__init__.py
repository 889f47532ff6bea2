"""Prometheus metrics and health checks, and the HTTP plumbing that the console shares."""
