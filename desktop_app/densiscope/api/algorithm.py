"""What a clustering algorithm declares. The app offers just what is declared."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from densiscope.api.arrays import Floats, Ints
from densiscope.api.explanation import Question
from densiscope.api.hierarchy import Hierarchy
from densiscope.api.index import Index
from densiscope.api.parameters import EPS, MIN_SAMPLES, Parameter, Value
from densiscope.api.result import Result
from densiscope.api.steps import Line, Step


class Density(NamedTuple):
    """The density that a core point needs: `min_samples` points within `eps`."""

    eps: float
    min_samples: int


@dataclass(frozen=True)
class Algorithm:
    """A named way to cluster.

    `run(index, **parameters)` returns a `Result`. `steps` takes the same arguments and yields
    the same work one `Step` at a time, on the lines of `pseudocode`. With `weighted`, both also
    get `weights`: one a point, or None. The form shows the first two `parameters`, and keeps the
    rest under More settings.

    An algorithm with the parameter `EPS` gets suggested settings and drawn neighbourhoods. With
    `MIN_SAMPLES` too, it gets Choose eps and the chain between two points. `follows_landscape`
    says that its core points and their clusters are exactly those that the two show.

    The app gets all suggested values from `proposals`, which the following fields declare.
    `candidates(eps, min_samples)` is given a density that suits the data, and lists settings to
    choose among. `suggest(index, **given)` needs no density: it returns values for the other
    parameters, and is called when the first parameter is not given. `undivided(index, weights)`
    replaces both where the data has no groups, and returns values that give one cluster at most.
    `has_groups(index)` is the algorithm's own test against chance, in place of the app's test of
    density. It needs `suggest` and `undivided`, and the app then chooses no scaling or reduction.
    `alternatives` maps a title to parameters to fix, for a further suggestion with those given.

    `for_count(index, count, **given)` helps the setting `count`. It yields pairs: values to try,
    and the name of a numeric parameter for the app to vary if they miss the count, or "". Without
    it, the app varies eps, or else the first numeric parameter that was not given.

    `needs_coordinates` says that `run` reads `Index.coordinates`, so that the suggestion chooses
    no metric of categories for it. `needs_times` says that it reads `Index.times`, so that it is
    not offered for comparison unless a time is set. `time_reach` has a label and a help text for
    the setting `time_eps`, if the algorithm gives that a meaning of its own. `needs_heights` says
    that it reads three columns as x, y and a height, so that it is compared only on such rows.

    `explain(question)` yields sentences on why a row has its label. `marked` names the boolean
    extras whose points the plot marks. `step_measure` names a numeric extra that is known before
    the first step, such as a density, which the player then shows at every point.

    `hierarchy` takes the arguments of `run`, and returns the tree that the clusters are chosen
    from. `branch_parameter` names the text parameter that keeps branches by hand: its value fits
    one tree only. `ordering` names the two extras of a reachability plot: each point's place in
    the order, and its height.

    `predict(new_rows, result, **parameters)` gives a label for each of some `NewRows`. It gets what
    `run` returned, and the same keywords. Without it, an algorithm that has an eps gives a new row
    the label of its nearest core point within eps.

    `citation` names the work that it comes from, for a report.
    """

    name: str
    run: Callable[..., Result]
    _: KW_ONLY
    label: str = ""
    description: str = ""
    parameters: tuple[Parameter, ...] = (EPS, MIN_SAMPLES)
    weighted: bool = False
    steps: Callable[..., Iterable[Step]] | None = None
    pseudocode: tuple[Line, ...] = ()
    candidates: Callable[[float, int], Iterable[Mapping[str, Value]]] | None = None
    suggest: Callable[..., Mapping[str, Value]] | None = None
    explain: Callable[[Question], Iterable[str]] | None = None
    marked: tuple[str, ...] = ()
    follows_landscape: bool = False
    hierarchy: Callable[..., Hierarchy] | None = None
    branch_parameter: str | None = None
    ordering: tuple[str, str] | None = None
    undivided: Callable[[Index, Floats | None], Mapping[str, Value]] | None = None
    alternatives: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    predict: Callable[..., Ints] | None = None
    citation: str = ""
    step_measure: str | None = None
    for_count: Callable[..., Iterable[tuple[Mapping[str, Value], str]]] | None = None
    needs_coordinates: bool = False
    needs_times: bool = False
    time_reach: tuple[str, str] | None = None
    has_groups: Callable[[Index], bool] | None = None
    needs_heights: bool = False

    @property
    def has_radius(self) -> bool:
        return any(parameter.name == EPS.name for parameter in self.parameters)

    @property
    def has_density(self) -> bool:
        return self.has_radius and any(each.name == MIN_SAMPLES.name for each in self.parameters)

    @property
    def main_parameters(self) -> tuple[Parameter, ...]:
        return self.parameters[:2]

    @property
    def deciding_parameter(self) -> str | None:
        """The name of the parameter that, once given, turns suggested settings off, or None."""
        if self.suggest and self.parameters:
            return self.parameters[0].name
        return EPS.name if self.has_radius else None

    def needs_density(self, *, has_groups: bool = True) -> bool:
        """Whether `proposals` must be given an eps and a MinPts that suit DBSCAN."""
        return not (self.suggest or (self.undivided and not has_groups))

    def proposals(
        self,
        index: Index,
        weights: Floats | None,
        given: Mapping[str, Value],
        density: Density | None,
        *,
        has_groups: bool = True,
    ) -> list[dict[str, Value]]:
        """One or more sets of values for the suggestion to choose among, the safest first.

        `given` has the values that the user chose, which every set keeps.
        """
        own = {each.name: given[each.name] for each in self.parameters if each.name in given}
        proposed: list[Mapping[str, Value]]
        if self.undivided and not has_groups:
            proposed = [self.undivided(index, weights)]
        elif self.suggest:
            weighting = {"weights": weights} if self.weighted else {}
            proposed = [self.suggest(index, **own, **weighting)]
        else:
            assert density
            listed = [*self.candidates(*density)] if self.candidates else []
            proposed = [{**density._asdict(), **each} for each in listed or [{}]]
        merged = [{**each, **own} for each in proposed]
        return [each for place, each in enumerate(merged) if each not in merged[:place]]

    def radius_in(self, values: Mapping[str, Value]) -> float | None:
        """The eps among a run's values, or None if this algorithm has none."""
        eps = values.get(EPS.name) if self.has_radius else None
        return None if eps is None else float(eps)

    def density_in(self, values: Mapping[str, Value]) -> Density | None:
        """The eps and MinPts among a run's values, or None unless this algorithm has both."""
        eps, min_samples = self.radius_in(values), values.get(MIN_SAMPLES.name)
        if eps is None or not (self.has_density and min_samples):
            return None
        return Density(eps, int(min_samples))
