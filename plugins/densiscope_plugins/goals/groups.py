"""The goal of natural groups, which leaves every setting to the suggestion."""

from densiscope.api import Goal, Plan, hookimpl


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "groups",
            lambda _: Plan(),
            label="Natural groups",
            description="Groups of similar rows that are clearly separated. Rows that fit no "
            "group are left as noise.",
            suits=lambda _: 0.5,
        )
    ]
