"""Allocate TCP ports for test servers."""

import socket


def find_free_port():
    """Return a loopback port on which nothing listens at present."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
