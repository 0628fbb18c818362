"""Everything that a plugin imports. It loads no Qt, numba or polars."""

from densiscope.api.algorithm import Algorithm, Density
from densiscope.api.arrays import Array, Flags, Floats, Ints
from densiscope.api.columns import Column, Kind, Position, Role
from densiscope.api.distances import Distances
from densiscope.api.encoder import Download, TextModel, meaning_metric
from densiscope.api.errors import InputError, PluginError
from densiscope.api.explanation import Neighbourhood, Question, Subject
from densiscope.api.goal import Attempt, Goal, Inquiry, Plan
from densiscope.api.hierarchy import Hierarchy
from densiscope.api.hooks import API_VERSION, hookimpl
from densiscope.api.index import (
    NONE,
    SLACK,
    DensityTree,
    Index,
    NeighbourGraph,
    Neighbours,
    Pairs,
    Pool,
    Walk,
    ranked,
)
from densiscope.api.leftovers import start_python, temporary_folder
from densiscope.api.memory import require_memory
from densiscope.api.metric import (
    BlockSpace,
    Metric,
    NormSpace,
    RowSpace,
    Space,
    unit_ball,
)
from densiscope.api.new_rows import NewRows
from densiscope.api.parameters import EPS, MIN_SAMPLES, Parameter, Value
from densiscope.api.progress import Cancelled, checkpoint, stage
from densiscope.api.reader import Reader
from densiscope.api.result import EXCLUDED, NOISE, Result
from densiscope.api.set_space import SetSpace
from densiscope.api.shapes import SHAPE_TEXT, crosses_antimeridian, parse_shapes, points_on_shapes
from densiscope.api.sparse import SparseRows
from densiscope.api.steps import Action, Line, Step
from densiscope.api.suitability import DataSummary, UseCase
from densiscope.api.table import Table
from densiscope.api.threads import in_parallel, serial_blas
from densiscope.api.transform import FittedTransform, Transform
from densiscope.api.wording import readable
from densiscope.api.writer import Export, Sheet, Writer
from densiscope.compile.compile_cache import compiled
from densiscope.compile.kernels import compiled_in_place, inline, kernel

__all__ = [
    "API_VERSION",
    "EPS",
    "EXCLUDED",
    "MIN_SAMPLES",
    "NOISE",
    "NONE",
    "SHAPE_TEXT",
    "SLACK",
    "Action",
    "Algorithm",
    "Array",
    "Attempt",
    "BlockSpace",
    "Cancelled",
    "Column",
    "DataSummary",
    "Density",
    "DensityTree",
    "Distances",
    "Download",
    "Export",
    "FittedTransform",
    "Flags",
    "Floats",
    "Goal",
    "Hierarchy",
    "Index",
    "InputError",
    "Inquiry",
    "Ints",
    "Kind",
    "Line",
    "Metric",
    "NeighbourGraph",
    "Neighbourhood",
    "Neighbours",
    "NewRows",
    "NormSpace",
    "Pairs",
    "Parameter",
    "Plan",
    "PluginError",
    "Pool",
    "Position",
    "Question",
    "Reader",
    "Result",
    "Role",
    "RowSpace",
    "SetSpace",
    "Sheet",
    "Space",
    "SparseRows",
    "Step",
    "Subject",
    "Table",
    "TextModel",
    "Transform",
    "UseCase",
    "Value",
    "Walk",
    "Writer",
    "checkpoint",
    "compiled",
    "compiled_in_place",
    "crosses_antimeridian",
    "hookimpl",
    "in_parallel",
    "inline",
    "kernel",
    "meaning_metric",
    "parse_shapes",
    "points_on_shapes",
    "ranked",
    "readable",
    "require_memory",
    "serial_blas",
    "stage",
    "start_python",
    "temporary_folder",
    "unit_ball",
]
