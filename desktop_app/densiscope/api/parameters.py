"""Settings declared as data. One declaration drives the form, validation, `--set` and saving."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from densiscope.api.errors import InputError
from densiscope.api.wording import readable

Value: TypeAlias = bool | int | float | str | None

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """A setting of a metric, an algorithm or a reader.

    A default of None means that the value is worked out from the data when it is not given.
    `minimum` and `maximum` are inclusive, and `above` is an exclusive lower limit.
    `is_distance` marks a value in the metric's unit, and `is_size` the size of a cluster. Once
    either is given, the suggestion no longer chooses a metric, a scaling or a reduction.
    `is_duration` marks a length of time, in the unit of `Index.times`.
    `choice_labels` has the words that the window shows for a choice, in place of its code.
    With `takes_folder`, the value may be a folder's path as well as one of the `choices`.
    """

    name: str
    type: type[bool] | type[int] | type[float] | type[str]
    default: Value = None
    label: str = ""
    help: str = ""
    unit: str = ""
    is_distance: bool = False
    minimum: float | None = None
    above: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    choice_labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    is_size: bool = False
    is_duration: bool = False
    takes_folder: bool = False

    @property
    def title(self) -> str:
        return self.label or self.name

    def describe(self, value: Value, digits: int = 4) -> str:
        """A value as a person reads it: a choice in its words, and a float to `digits` digits."""
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if isinstance(value, int | float):
            return readable(value, digits if isinstance(value, float) else 15)
        return "" if value is None else self.choice_labels.get(value, value)

    def parse(self, given: object) -> Value:
        """Turn a value, or its text, into this parameter's type, or raise `InputError`."""
        if given is None:
            return self.default
        if self.type is str:
            if self.choices and given not in self.choices and not self.takes_folder:
                raise self._refusal(f"one of {', '.join(self.choices)}", given)
            return str(given)
        if self.type is bool:
            if str(given).lower() not in _TRUTH:
                raise self._refusal("true or false", given)
            return _TRUTH[str(given).lower()]
        return self._parse_number(given)

    def _parse_number(self, given: object) -> int | float:
        try:
            number = float(given)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            raise self._refusal("a number", given) from None
        if not math.isfinite(number):
            raise self._refusal("a finite number", given)
        if self.type is int and not number.is_integer():
            raise self._refusal("a whole number", given)
        if self.above is not None and number <= self.above:
            raise self._refusal(f"greater than {readable(self.above, 6)}", given)
        if self.minimum is not None and number < self.minimum:
            raise self._refusal(f"at least {readable(self.minimum, 6)}", given)
        if self.maximum is not None and number > self.maximum:
            raise self._refusal(f"at most {readable(self.maximum, 12)}", given)
        return int(number) if self.type is int else number

    def _refusal(self, wanted: str, given: object) -> InputError:
        shown = repr(given) if isinstance(given, str) else given
        return InputError(f"{self.name} must be {wanted}, not {shown}.")


EPS = Parameter(
    "eps",
    float,
    help="Points this close to each other, or closer, are neighbours.",
    is_distance=True,
    above=0,
    minimum=1e-150,  # Its square must not underflow.
)
MIN_SAMPLES = Parameter(
    "min_samples",
    int,
    5,
    label="MinPts",
    help="A point is a core point when it has this many points within eps, itself included.",
    minimum=1,
    maximum=2**31 - 1,
)
