"""The `densiscope` command and its subcommands."""

from densiscope.cli.program import main

__all__ = ["main"]
