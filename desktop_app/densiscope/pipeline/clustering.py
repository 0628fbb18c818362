"""Table and settings to result: the one path behind the window, the command line and Python."""

from dataclasses import replace
from threading import Lock

from densiscope.analysis.density.suggestion import suggest_parameters
from densiscope.api import Table, Value, checkpoint, stage
from densiscope.engine.dataset import Dataset, make_dataset
from densiscope.engine.run import Run, algorithm_arguments, run_settings
from densiscope.engine.settings import Settings, checked, with_defaults
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.prepare.columns import choose_columns, numbers_of, resolve
from densiscope.prepare.points import column_values


def suggested_values(dataset: Dataset, settings: Settings, registry: Registry) -> dict[str, Value]:
    """Values for the parameters that were not given. There are none once the deciding one is."""
    algorithm, given = registry.algorithms[settings.algorithm], settings.parameters
    if algorithm.deciding_parameter in (None, *given):
        return {}
    stage("Suggesting settings")
    declared = {parameter.name: parameter for parameter in algorithm.parameters}
    with guarding(registry.algorithms.culprit(algorithm.name)):
        if algorithm.suggest:
            arguments = algorithm_arguments(algorithm, given, dataset.weights)
            open_ones = declared.keys() - given.keys()
            kept = {name: value for name, value in arguments.items() if name not in open_ones}
            found = algorithm.suggest(dataset.index, **kept)
        else:
            found = suggest_parameters(dataset, algorithm, given)
        return {name: declared[name].parse(found[name]) for name in found if name not in given}


def cluster_dataset(dataset: Dataset, settings: Settings, registry: Registry) -> Run:
    """Suggest what the settings leave open, and run."""
    return run_settings(dataset, settings, suggested_values(dataset, settings, registry), registry)


class Pipeline:
    """Clusters one table. It keeps the latest index, so a change of eps does not rebuild it."""

    def __init__(self, table: Table, registry: Registry) -> None:
        self.table = table
        self.registry = registry
        self._latest: tuple[Settings, Dataset] | None = None
        self._building = Lock()

    def settle(self, settings: Settings) -> Settings:
        """Check the settings, and name the columns in full."""
        settings = checked(settings, self.registry)
        weights = resolve(self.table, [settings.weights])[0] if settings.weights else None
        if settings.columns:
            return replace(settings, columns=resolve(self.table, settings.columns), weights=weights)
        columns = choose_columns(self.table, self.registry.metrics[settings.metric])
        columns = tuple(name for name in columns if name != weights) or columns
        return replace(settings, columns=columns, weights=weights)

    def dataset_key(self, settings: Settings) -> Settings:
        """The part of the settings that decides the points and their distances."""
        metric = self.registry.metrics.get(settings.metric)
        parameters = with_defaults(metric.parameters if metric else (), settings.parameters)
        return replace(settings, algorithm="", parameters=parameters)

    def dataset(self, settings: Settings) -> Dataset:
        """The dataset for settings that `settle` returned."""
        metric = self.registry.metrics[settings.metric]
        key = self.dataset_key(settings)
        while not self._building.acquire(timeout=0.03):
            checkpoint()
        try:
            if self._latest is None or self._latest[0] != key:
                self._latest = None  # Frees the old index before the new one is built.
                values = column_values(self.table, key.columns, metric)
                weights = numbers_of(self.table, key.weights).to_numpy() if key.weights else None
                self._latest = key, make_dataset(values, weights, key, self.registry)
            return self._latest[1]
        finally:
            self._building.release()

    def run(self, settings: Settings) -> Run:
        settings = self.settle(settings)
        return cluster_dataset(self.dataset(settings), settings, self.registry)
