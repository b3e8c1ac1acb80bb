"""The command line. Each command parses, calls the library and prints; heavy imports wait until it runs."""

from playlens.cli.app import main

__all__ = ["main"]
