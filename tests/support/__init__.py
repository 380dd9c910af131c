"""Test helpers: data, servers and browsers."""
