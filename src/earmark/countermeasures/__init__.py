"""Checks that can reject a match regardless of its LLR. `registry.py` lists them."""
