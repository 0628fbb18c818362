"""The subcommands of `densiscope`."""
