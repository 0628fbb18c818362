"""Everything that decides a result, apart from the table. Each setting is declared once, here.

To add a setting, add a field to `Settings` and a row to the table in docs/scripting.md. Its Python
keyword, flag, control, saved form, copied code and line in the report all follow from the field.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from enum import Enum, auto
from typing import Any, TypeAlias, TypeVar

from densiscope.api import Algorithm, Goal, Metric, Table, Transform, Value, readable
from densiscope.columns.units import in_handy_unit
from densiscope.engine.edit_language import Edits, describe_edits
from densiscope.engine.setting_types import (
    Choice,
    ClusterExpression,
    ClusterFormulas,
    ColumnName,
    ColumnNames,
    Condition,
    Formulas,
    Number,
    PluginName,
    SettingType,
    TimeSpan,
)
from densiscope.expressions.parser import names_in
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry
from densiscope.prepare.groups_and_times import grouping_columns, time_columns, usual_time_reach
from densiscope.prepare.points import can_fill, can_scale
from densiscope.shape.repeated_keys import key_columns
from densiscope.shape.shaping import Shape

UNSCALED = UNREDUCED = "none"
EXCLUDE, FILL = "exclude", "fill"
KEEP, ASSIGN = "keep", "assign"
RANK = "rank"  # A cluster's place in the ranking, from 1, for `keep` and for colouring.
MATRIX_METRIC = "precomputed"
BY_COLUMNS = ""
"""As the metric, this stands for whichever suits the columns, such as haversine for a map."""

_LONGEST_PHRASE = 120

Default = TypeVar("Default")


class Section(Enum):
    """Where the window's settings panel puts a setting's control."""

    PREPARATION = auto()
    MORE = auto()  # Under "More settings".


@dataclass(frozen=True, eq=False)
class Situation:
    """What a setting's control and wording may depend on. What is not known has its default.

    `gap_count` is the number of rows with gaps, `time_unit` is the unit of `time_eps`, and `arrays`
    names the settings that a Python caller gave as one value for each row.
    """

    settings: "Settings"
    registry: Registry
    _: KW_ONLY
    table: Table | None = None
    gap_count: int = 0
    time_unit: str = ""
    arrays: Collection[str] = ()

    @property
    def metric(self) -> Metric | None:
        return self.registry.metrics.get(self.settings.metric)

    @property
    def goal(self) -> Goal | None:
        return self.registry.goals.get(self.settings.find)

    @property
    def algorithm(self) -> Algorithm | None:
        return self.registry.algorithms.get(self.settings.algorithm)

    def phrases(self) -> Iterator[str]:
        """A few words for each setting that is in use, for a list such as the window's runs."""
        for phrase in self._worded(lambda setting: setting.phrase):
            yield phrase if len(phrase) <= _LONGEST_PHRASE else f"{phrase[:_LONGEST_PHRASE]}…"

    def sentences(self) -> Iterator[str]:
        """A sentence for each setting that is in use, for the report and the command line."""
        return self._worded(lambda setting: setting.sentence)

    def _worded(self, wording_of: "Callable[[Setting], Wording]") -> Iterator[str]:
        for setting in SETTINGS.values():
            value, wording = getattr(self.settings, setting.name), wording_of(setting)
            if setting.name in self.arrays:
                shown = "the given array"
            elif value != setting.default:
                shown = setting.type.describe(value, self.registry)
            else:
                continue
            if text := wording(self) if callable(wording) else wording.format(value=shown):
                yield text


Wording: TypeAlias = str | Callable[[Situation], str]
"""A template in which {value} stands for the setting's value, or a function that gives the text."""


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting.

    `label` titles its control, and `help` is its tooltip, its flag's help and its Python doc.
    `phrase` and `sentence` describe a value other than the default; see `Situation`.

    The control goes in `section`. With None, the window has a hand-made control for it. The control
    is hidden unless the setting `applies` or is in use. `choice_labels` rewords a `Choice`, and
    `reworded` may give another label and help. `follow` returns the settings with whatever must
    change along with this one.

    Set `changes_points` to False if the setting acts only on the algorithm's result, so that
    changing it does not rebuild the index. `may_be_suggested` lets the suggestion choose it.
    Setting one that `replaces_parameters` in the window leaves eps and the like to be suggested.
    One that `refines` acts in `refine.chain`, so changing it does not run the algorithm again.

    A change to a setting that `informs_goal` makes the goal plan again. One that `outlasts_goal` is
    kept when the user picks another goal. With `adds_to_goal`, the user's formulas stand beside the
    goal's, and do not replace them.
    """

    type: SettingType
    label: str
    help: str
    _: KW_ONLY
    phrase: Wording = ""
    sentence: Wording = ""
    section: Section | None = None
    applies: Callable[[Situation], object] = lambda _: True
    choice_labels: Callable[[Situation], Mapping[str, str]] | None = None
    reworded: Callable[[Situation], tuple[str, str] | None] = lambda _: None
    follow: "Callable[[Settings, Table], Settings] | None" = None
    changes_points: bool = True
    refines: bool = False
    may_be_suggested: bool = False
    replaces_parameters: bool = False
    informs_goal: bool = False
    outlasts_goal: bool = False
    adds_to_goal: bool = False
    name: str = ""  # These two are taken from the field.
    default: Any = None


def declare(default: Default, setting: Setting) -> Default:
    """Return the dataclass field for a setting."""
    return field(default=default, metadata={Setting: setting})


def _scalings(registry: Registry) -> dict[str, str]:
    found = (each for each in registry.transforms if not each.reduces)
    return {UNSCALED: "None"} | {each.name: each.label or each.name for each in found}


def _reductions(registry: Registry) -> dict[str, str]:
    found = (each for each in registry.transforms if each.reduces)
    return {UNREDUCED: "None"} | {each.name: each.label or each.name for each in found}


def _gap_labels(situation: Situation) -> dict[str, str]:
    rows = f" {counted(situation.gap_count, 'row')}" if situation.gap_count else ""
    return {EXCLUDE: f"Exclude{rows}", FILL: f"Fill{rows}"}


def _gaps_sentence(situation: Situation) -> str:
    if not situation.gap_count:
        return ""
    rows = counted(situation.gap_count, "row")
    return f"Missing values in {rows} were filled with the column's median or most common category."


def _can_reduce(situation: Situation) -> bool:
    columns, metric, table = situation.settings.columns, situation.metric, situation.table
    is_wide = len(columns) > 2 or bool(table and table.matrix_column in columns)
    return is_wide and metric is not None and not metric.columns


def _reduction_sentence(situation: Situation) -> str:
    name = situation.settings.reduce
    reduction = situation.registry.transforms.get(name) or Transform(name)
    cited = f" ({reduction.citation})" if reduction.citation else ""
    return (
        f"The points were reduced with {reduction.label or name}{cited}, so eps and all distances "
        "are measured after that step, and not in the columns' own units."
    )


def _with_usual_reach(settings: "Settings", table: Table) -> "Settings":
    reach = usual_time_reach(table, settings.time) if settings.time else None
    return replace(settings, time_eps=reach)


def _reach_in_words(situation: Situation) -> str:
    reach = situation.settings.time_eps
    if not isinstance(reach, float):
        return str(reach)
    amount, unit = in_handy_unit(reach, situation.time_unit)
    return f"{readable(amount, 12)} {unit}".strip()


def _reach_sentence(situation: Situation) -> str:
    reach, time = _reach_in_words(situation), situation.settings.time or "time"
    if situation.algorithm and situation.algorithm.needs_times:  # It has its own use for the reach.
        return f"Rows were followed in the order of {time}, across gaps of up to {reach}."
    return (
        f"Neighbours also had to be within {reach} of each other in {time} (Birant and Kut 2007)."
    )


@dataclass(frozen=True)
class Planning:
    """How the settings stand with their goal.

    `parameters` are the goal's own, and `note` is the code of what it had to say. `chosen` names
    the settings and parameters that the user gave, and `filled` those that the goal gave. `is_due`
    says that the goal has still to be asked. `added` has the setting and the name of each formula
    that the goal added, and `declined` those of the goal's formulas that the user removed.
    `in_use` has the name of each of the goal's parameters, and in words the value that it took.
    """

    parameters: Mapping[str, Value] = field(default_factory=dict, hash=False)
    note: str = ""
    chosen: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()
    is_due: bool = False
    added: tuple[tuple[str, str], ...] = ()
    declined: tuple[tuple[str, str], ...] = ()
    in_use: tuple[tuple[str, str], ...] = field(default=(), compare=False)


def _goal_sentence(situation: Situation) -> str:
    name, planning = situation.settings.find, situation.settings.planning
    if not (goal := situation.goal):
        return f"The goal was {name}."
    return (
        f"The goal was {(goal.label or name).lower()}. {goal.notes.get(planning.note, '')}".strip()
    )


@dataclass(frozen=True)
class Settings:
    """The user's choices. Those after the metric are in the order in which they apply.

    `parameters` holds those of the algorithm, the metric and the transforms. Until the algorithm's
    deciding parameter is among them, it is suggested, along with any others that are missing.
    `left_open` names the settings that the suggestion may choose. Their fields then hold the values
    that are in use for now.
    """

    algorithm: str = declare(
        "dbscan",
        Setting(
            PluginName(),
            "Algorithm",
            "The method that finds the clusters. By default, the goal chooses it.",
            changes_points=False,
        ),
    )
    metric: str = declare(
        "euclidean",
        Setting(
            PluginName(),
            "Distance",
            "How the difference between two rows is measured. By default, it is chosen to suit "
            "the columns.",
            may_be_suggested=True,
        ),
    )
    _: KW_ONLY
    find: str = declare(
        "groups",
        Setting(
            SettingType(),
            "Find",
            "The goal: what to look for. By default, whichever best suits the table.",
            phrase="for {value}",
            sentence=_goal_sentence,
            changes_points=False,
        ),
    )
    derive: tuple[tuple[str, str], ...] = declare(
        (),
        Setting(
            Formulas("derive"),
            "Derived columns",
            "New columns, each with a name and a formula, such as margin=Profit / Sales.",
            phrase="with {value}",
            sentence="These columns were derived: {value}.",
            adds_to_goal=True,
            informs_goal=True,
            outlasts_goal=True,
        ),
    )
    where: str = declare(
        "",
        Setting(
            Condition(),
            "Filter",
            "Cluster only the rows that meet this condition, such as: kind = 'a'.",
            phrase="where {value}",
            sentence="Only the rows that meet {value} were used.",
            informs_goal=True,
            outlasts_goal=True,
        ),
    )
    per: str | None = declare(
        None,
        Setting(
            ColumnName(key_columns),
            "One row per",
            "Combine the rows that share a value in this column, such as a customer ID, into one "
            "row, and cluster the combined rows.",
            phrase="one row per {value}",
            sentence="The rows were summarised as one row for each {value}.",
            informs_goal=True,
            outlasts_goal=True,
        ),
    )
    summaries: tuple[tuple[str, str], ...] = declare(
        (),
        Setting(
            Formulas("summary"),
            "One row per key",
            "The columns to calculate when rows are combined, such as spend=sum(amount). They "
            "replace the automatic summaries.",
            sentence="The summaries were: {value}.",
            informs_goal=True,
            outlasts_goal=True,
        ),
    )
    columns: tuple[str, ...] = declare(
        (),
        Setting(
            ColumnNames(),
            "Columns",
            "The columns to cluster on, by name or by position from 1.",
            informs_goal=True,
        ),
    )
    gaps: str = declare(
        EXCLUDE,
        Setting(
            Choice({EXCLUDE: "Exclude", FILL: "Fill"}),
            "Missing values",
            "Exclude the rows that have missing values, or fill in each missing value with the "
            "column's median or most common category.",
            phrase="missing values filled",
            sentence=_gaps_sentence,
            section=Section.PREPARATION,
            applies=lambda now: now.gap_count and now.metric and can_fill(now.metric),
            choice_labels=_gap_labels,
        ),
    )
    scale: str = declare(
        UNSCALED,
        Setting(
            Choice(_scalings),
            "Scaling",
            "Put the columns on a similar scale, so that a column of large numbers does not "
            "outweigh the others.",
            phrase="scaling: {value}",
            sentence="The columns were scaled: {value}.",
            section=Section.PREPARATION,
            applies=lambda now: now.metric and can_scale(now.metric),
            may_be_suggested=True,
        ),
    )
    reduce: str = declare(
        UNREDUCED,
        Setting(
            Choice(_reductions),
            "Reduce",
            "Condense many columns into a few new ones before clustering. Distances are then "
            "measured on the new columns.",
            phrase="reduced with {value}",
            sentence=_reduction_sentence,
            section=Section.PREPARATION,
            applies=_can_reduce,
            may_be_suggested=True,
        ),
    )
    by: str | None = declare(
        None,
        Setting(
            ColumnName(grouping_columns),
            "Group by",
            "Cluster the rows separately for each value of this column, or for each day.",
            phrase="grouped by {value}",
            sentence="Each value of {value} was clustered separately.",
            informs_goal=True,
            section=Section.PREPARATION,
        ),
    )
    time: str | None = declare(
        None,
        Setting(
            ColumnName(time_columns),
            "Time",
            "A column of dates or times. Rows are then neighbours only if they are also close in "
            "time.",
            section=Section.PREPARATION,
            applies=lambda now: now.algorithm and now.algorithm.has_radius,
            follow=_with_usual_reach,
            informs_goal=True,
        ),
    )
    time_eps: float | str | None = declare(
        None,
        Setting(
            TimeSpan(float, minimum=0),
            "Within",
            "How close in time neighbours must be, such as 7d or 90min.",
            phrase=lambda now: f"within {_reach_in_words(now)} in {now.settings.time or 'time'}",
            sentence=_reach_sentence,
            reworded=lambda now: now.algorithm.time_reach if now.algorithm else None,
            section=Section.PREPARATION,
            applies=lambda now: now.settings.time,
            informs_goal=True,
        ),
    )
    weights: str | None = declare(
        None,
        Setting(
            ColumnName(lambda table: table.numbers.columns),
            "Weight",
            "How many times each row counts toward MinPts, as when one row stands for several "
            "events.",
            phrase="weighted by {value}",
            sentence="Each row counted as much as its value in {value}.",
            informs_goal=True,
            outlasts_goal=True,
        ),
    )
    count: int | None = declare(
        None,
        Setting(
            Number(int, minimum=1),
            "Cluster count",
            "Look for settings that give this many clusters.",
            phrase="count {value}",
            sentence="The settings were chosen to make the number of clusters {value}.",
            section=Section.MORE,
            changes_points=False,
            replaces_parameters=True,
            informs_goal=True,
        ),
    )
    least_size: int = declare(
        0,
        Setting(
            Number(int, minimum=0),
            "Minimum size",
            "A cluster with fewer rows than this becomes noise.",
            phrase="clusters of {value} rows or more",
            sentence="Clusters of fewer than {value} rows became noise.",
            section=Section.MORE,
            changes_points=False,
            refines=True,
        ),
    )
    measures: tuple[tuple[str, str], ...] = declare(
        (),
        Setting(
            ClusterFormulas("measure"),
            "Measures",
            "Columns to add to the cluster table, each with a name, such as hurt=sum(casualties).",
            sentence="The measures are: {value}.",
            changes_points=False,
            refines=True,
            outlasts_goal=True,
            adds_to_goal=True,
        ),
    )
    rank_by: str = declare(
        "",
        Setting(
            ClusterExpression(),
            "Rank by",
            "Number the clusters in order of this measure or column of the cluster table. "
            "Cluster 0 has the highest value.",
            phrase="ranked by {value}",
            sentence="The clusters are ranked by {value}, and numbered from 0 for the highest.",
            changes_points=False,
            refines=True,
        ),
    )
    keep: str = declare(
        "",
        Setting(
            ClusterExpression(),
            "Keep",
            "Keep only the clusters that meet this condition on the cluster table, such as size "
            ">= 10. The others become noise.",
            phrase="keeping {value}",
            sentence="Clusters that did not meet {value} became noise.",
            changes_points=False,
            refines=True,
        ),
    )
    noise: str = declare(
        KEEP,
        Setting(
            Choice({KEEP: "Keep as noise", ASSIGN: "Assign to clusters"}),
            "Noise",
            "Noise is the rows that fit no cluster. Keep them as noise, or assign each to the "
            "cluster of the nearest clustered row.",
            phrase="noise assigned",
            sentence="Each row of noise was assigned to the cluster of the nearest clustered row.",
            section=Section.MORE,
            changes_points=False,
            refines=True,
        ),
    )
    edits: str = declare(
        "",
        Setting(
            Edits(),
            "Edits",
            "Edits by hand, in order, such as: merge 0 3; split 2; drop 4; move 5,9-12 to 1.",
            phrase="{value} by hand",
            sentence=lambda now: describe_edits(now.settings.edits),
            changes_points=False,
            refines=True,
        ),
    )
    parameters: Mapping[str, Value] = field(default_factory=dict)
    left_open: tuple[str, ...] = ()
    planning: Planning = Planning()

    def in_use(self) -> dict[str, Any]:
        """The algorithm, the metric, and each other setting that is not at its default."""
        return {
            name: getattr(self, name)
            for name, setting in SETTINGS.items()
            if isinstance(setting.type, PluginName) or getattr(self, name) != setting.default
        }

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords with which `densiscope.cluster` uses these settings."""
        used = {n: SETTINGS[n].type.to_argument(value) for n, value in self.in_use().items()}
        return used | dict(self.planning.parameters) | dict(self.parameters)

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """Return these settings with other values for some, by name."""
        return replace(self, **values)

    def with_open_reset(self) -> "Settings":
        """Return these settings with each that is left open as it was before any suggestion."""
        return self.changed({name: getattr(UNCHOSEN, name) for name in self.left_open})

    def prepared_like(self, other: "Settings") -> "Settings":
        """Return these settings with the other's value for each that the suggestion may choose."""
        return self.changed({name: getattr(other, name) for name in PREPARATION})

    def deciding_labels(self) -> "Settings":
        """Return these settings without the measures that neither `keep` nor the ranking uses.

        Two settings that agree in this give the same labels.
        """
        used = {name.casefold() for name in names_in(self.keep, self.rank_by)}
        for name, formula in reversed(self.measures):
            if name.casefold() in used:
                used |= {each.casefold() for each in names_in(formula)}
        measures = tuple(each for each in self.measures if each[0].casefold() in used)
        return replace(self, measures=measures)

    @property
    def shape(self) -> Shape:
        """The settings that decide the rows and columns of the table that is clustered."""
        return Shape(self.derive, self.where if self.per else "", self.per, self.summaries)

    def side_columns(self) -> dict[str, str]:
        """The column of each setting that names one beside those to cluster on, such as `by`."""
        used = self.in_use().items()
        return {name: value for name, value in used if isinstance(SETTINGS[name].type, ColumnName)}

    def columns_read(self, table: Table) -> set[str]:
        """Every column of the table that these settings read."""
        used = self.in_use().items()
        return {
            each for name, value in used for each in SETTINGS[name].type.columns_read(value, table)
        }

    @property
    def is_refined(self) -> bool:
        """Whether a setting is in use that changes the algorithm's result."""
        has_text = bool(self.keep or self.rank_by or self.edits)
        return has_text or self.least_size > 1 or self.noise != KEEP

    @property
    def is_in_own_units(self) -> bool:
        return self.scale == UNSCALED and self.reduce == UNREDUCED


SETTINGS: Mapping[str, Setting] = {
    each.name: replace(each.metadata[Setting], name=each.name, default=each.default)
    for each in fields(Settings)
    if Setting in each.metadata
}
"""Each setting's declaration, by name."""
PREPARATION = tuple(name for name, each in SETTINGS.items() if each.may_be_suggested)
"""The settings that the suggestion may choose, beside the algorithm's parameters."""
REFINING = tuple(name for name, each in SETTINGS.items() if each.refines)
"""The settings that act after the algorithm, on its result."""
UNCHOSEN = Settings(metric=BY_COLUMNS, left_open=PREPARATION, planning=Planning(is_due=True))
"""The settings of a user who has chosen nothing."""
