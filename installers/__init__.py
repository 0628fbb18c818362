"""Builds the installers for Windows, Linux and macOS, on Linux. See docs/installing.md."""
