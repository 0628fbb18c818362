"""Numbers and lists as they are written in a message."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 20) -> str:
    """The first `most` names on one line, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(" ".join(name.split()) for name in names[:most]) + more


def share(part: float, whole: int) -> str:
    """Format part / whole as a percentage, with "<1%" and ">99%" near the two ends."""
    if 0 < part < whole / 100:
        return "<1%"
    return ">99%" if whole > part > whole * 0.99 else f"{part / max(whole, 1):.0%}"
