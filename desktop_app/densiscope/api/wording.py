"""Numbers as people write them. Whatever a person reads goes through here, and nothing stored."""

import math

_LEAST, _MOST = 1e-6, 1e15  # Beyond these, nobody could count the zeros.
_GROUPED = 10_000  # So that a year has no comma.
_NAMED = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


def readable(value: float, digits: int = 4, *, brief: bool = False) -> str:
    """A number to at most `digits` significant digits: 0.00025, 1998, 4,900,000 or 1.5e-9.

    With `brief`, a million or more is named if three digits say it all, as in "2.5 billion".
    """
    if not math.isfinite(value := float(value)):
        if math.isnan(value):
            return "not a number"
        return "-infinity" if value < 0 else "infinity"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    near, power = float(f"{mantissa}e{exponent}") + 0.0, int(exponent)  # The sum makes 0 of -0.
    if near and not _LEAST <= abs(near) < _MOST:
        return f"{_trimmed(mantissa)}e{power}"
    text = _trimmed(f"{near:{',' if abs(near) >= _GROUPED else ''}.{max(0, digits - 1 - power)}f}")
    for size, name in _NAMED if brief else ():
        if abs(near) >= size:
            named = readable(near / size, digits)
            return f"{named} {name}" if len(named.replace(".", "").lstrip("-")) <= 3 else text
    return text


def _trimmed(text: str) -> str:
    return text.rstrip("0").removesuffix(".") if "." in text else text
