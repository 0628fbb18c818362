"""The `densiscope` command and its subcommands."""

from densiscope.cli.program import main, main_without_console

__all__ = ["main", "main_without_console"]
