"""The errors that reach the user as one line of text."""


class InputError(ValueError):
    """The data, a setting or a path is at fault. The message says which, and what to do."""


class PluginError(InputError):
    """A plugin failed, or returned something impossible. The message names the plugin."""
