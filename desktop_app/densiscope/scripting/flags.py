"""The parameters that have a command-line option of their own. Any other takes `--set`."""

from dataclasses import fields

from densiscope.engine.settings import SETTINGS, Settings

PARAMETER_OPTIONS = {
    "eps": (
        "how close two rows must be to count as neighbours, such as 0.5 or 500m; without it, "
        "settings are suggested"
    ),
    "min_samples": "MinPts: how many points a core point needs within eps, counting itself",
}
_OTHER_OPTIONS = {
    "anomalies", "clusters", "download", "encoded", "format", "help", "kind", "kinds", "like",
    "no_plugins", "output", "report", "set", "stability", "summarised", "version",
}  # fmt: skip


def has_reader_flag(name: str) -> bool:
    """Whether a reader's option is a flag. It is not if the command has a flag of that name."""
    settings = {field.name for field in fields(Settings)}
    settings |= {each.type.repeated_flag for each in SETTINGS.values()}
    return name not in {*PARAMETER_OPTIONS, *_OTHER_OPTIONS, *settings}


def flag_for(name: str) -> str:
    """The command-line flag for a setting, a parameter or a reader's option."""
    if name in SETTINGS:
        name = SETTINGS[name].type.repeated_flag or name
    return f"--{name.replace('_', '-')}"
