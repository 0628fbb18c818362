"""Why the suggestion gave a result, as codes and figures, and the sentences that show them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto

from densiscope.api import Value
from densiscope.host.registry import Registry


class Verdict(StrEnum):
    """How far the search for groups got. Projects store the values."""

    FINISHED = auto()
    NO_GROUPS = auto()  # No split was clearer than chance would give.
    UNREDUCED = auto()  # A reduction was still to be tried. Only projects of format 2 have it.
    UNCHECKED = auto()  # eps is still to be checked on all the rows.


_VERDICT_SENTENCES = {
    Verdict.NO_GROUPS: (
        "No groups were found: these rows are no more clustered than random data would be."
    ),
    Verdict.UNREDUCED: "This is a first, quick result. A longer search may find clearer groups.",
    Verdict.UNCHECKED: "This is a first, quick result. A longer search may find clearer groups.",
}
_SETTING_NOUNS = {"metric": "metric", "scale": "scaling", "reduce": "reduction"}


@dataclass(frozen=True)
class Choice:
    """A metric or transform that the suggestion chose for a `setting`, by one of its use cases."""

    setting: str  # "metric", "scale" or "reduce".
    name: str
    code: str  # The use case's.
    figures: Mapping[str, Value]

    def filled_in(self, template: str) -> str:
        """A use case's template, with this choice's figures."""
        widest = self.figures.get("widest")
        return template.format_map(
            {**self.figures, "widest": f"“{widest}”" if widest else "One column"}
        )

    def describe(self, registry: Registry) -> str:
        """The use case's sentence, or a general one if its plugin is missing or has changed."""
        item = (registry.metrics if self.setting == "metric" else registry.transforms).get(
            self.name
        )
        for case in item.suits if item else ():
            if case.code == self.code:
                with suppress(KeyError, TypeError, ValueError):
                    return self.filled_in(f"{case.finding}, so {case.outcome}.")
        noun = _SETTING_NOUNS.get(self.setting, self.setting)
        return f"The {noun} “{self.name}” was chosen to suit these rows."


@dataclass(frozen=True)
class Reason:
    """The suggestion's account of a run. The default one has nothing to say."""

    verdict: Verdict = Verdict.FINISHED
    choices: tuple[Choice, ...] = ()

    @property
    def is_provisional(self) -> bool:
        """Whether the suggestion has a slower step left, which may improve on the run."""
        return self.verdict in (Verdict.UNREDUCED, Verdict.UNCHECKED)

    def describe(self, registry: Registry) -> str:
        """The sentences to show, or "". No code may depend on their wording."""
        if self.verdict != Verdict.FINISHED:
            return _VERDICT_SENTENCES[self.verdict]
        return " ".join(choice.describe(registry) for choice in self.choices)
