"""The table that is open, where it came from, and whether there is unsaved work on it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from densiscope.api import InputError, Ints, Role, Table, Value
from densiscope.columns.settling import DATE_ORDER, with_options
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import Registry
from densiscope.storage.project import Project

_ROWS_WITHOUT_A_THREAD = 200_000


@dataclass(frozen=True)
class Origin:
    """The file that the table was read from, if any, and the reader's options that were given.

    `is_only_copy` is for data that is stored nowhere else, such as a pasted table.
    """

    path: Path | None = None
    options: dict[str, Value] = field(default_factory=dict)
    is_only_copy: bool = False


class Document(QObject):
    """The open table, with its pipeline, its origin and its modified state.

    `table` is in the shape that the settings ask for, and `source` is the file's own.
    `row_ids` identifies the rows across sketched edits, and is None until the first edit. Each edit
    has a new array. `rows_changed` is emitted when an edit is made or undone, or the shape changes.
    """

    opened = Signal()
    rows_changed = Signal()
    roles_changed = Signal()
    modified_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pipeline: Pipeline | None = None
        self.name, self.origin, self.modified = "", Origin(), False
        self.row_ids: Ints | None = None
        self.revision = 0  # Rises with each change that a project would save.
        self.roles: tuple[str | None, str | None] = None, None  # As chosen, in any shape.

    @property
    def table(self) -> Table:
        assert self.pipeline
        return self.pipeline.table

    @property
    def source(self) -> Table:
        assert self.pipeline
        return self.pipeline.shaping.source

    @property
    def name_column(self) -> str | None:
        """The column of `table` that names its rows. Under `per` it is by default the key."""
        name, key = self.roles[0], self.pipeline.shaping.shape.per if self.pipeline else None
        if name and name in self.table.columns:
            return name
        return key and (self.table.column_with(Role.NAME) or key)

    @property
    def class_column(self) -> str | None:
        """The column of `table` that holds the true classes."""
        return name if (name := self.roles[1]) and name in self.table.columns else None

    @property
    def is_small(self) -> bool:
        """Whether a pass over all the rows is too quick to need a thread."""
        return not self.pipeline or len(self.source) <= _ROWS_WITHOUT_A_THREAD

    def reset(self, project: Project, origin: Origin, registry: Registry) -> None:
        """Replace the table and its details with a project's. Emits no signal."""
        self.pipeline = Pipeline(project.table, registry)
        with suppress(InputError):  # It is reported once the settings are in place.
            self.pipeline = self.pipeline.shaped(project.settings)
        self.name, self.origin, self.row_ids = project.name, origin, None
        self.roles = project.name_column, project.class_column

    def use_registry(self, registry: Registry) -> None:
        if self.pipeline:
            self.pipeline = Pipeline(self.source, registry).in_shape(self.pipeline.shaping.shape)

    def set_date_order(self, order: str) -> None:
        """Set whether ambiguous dates are day first or month first. No run has used them yet."""
        assert self.pipeline
        options = {DATE_ORDER.name: order}
        plain = Pipeline(with_options(self.source, options), self.pipeline.registry)
        self.pipeline = plain.in_shape(self.pipeline.shaping.shape)
        self.origin = replace(self.origin, options=self.origin.options | options)
        self.set_modified(True)

    def set_roles(self, name_column: str | None, class_column: str | None) -> None:
        """Choose the columns that hold the rows' names and their true classes."""
        if (name_column, class_column) != (self.name_column, self.class_column):
            self.roles = name_column, class_column
            self.set_modified(True)
            self.roles_changed.emit()

    def set_modified(self, modified: bool) -> None:
        self.modified = modified
        if modified:
            self.revision += 1
        self.modified_changed.emit()
