"""The commands, grouped by topic.

A command's docstring is its `--help` text. Typer derives a flag from its parameter's name, unless
the option declares one.
"""
