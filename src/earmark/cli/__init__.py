"""The command-line interface. Heavy modules are imported inside commands, to keep startup fast."""
