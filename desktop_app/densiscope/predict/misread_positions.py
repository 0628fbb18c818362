"""Correcting the coordinate system of a project whose file an earlier version misread."""

from dataclasses import replace

import numpy as np

from densiscope.api import InputError, Table
from densiscope.columns.coordinate_systems import system_height_unit
from densiscope.columns.settling import CRS
from densiscope.columns.units import length_ratio
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry


def with_true_system(model: Table, new: Table, registry: Registry) -> Table:
    """Return `model` under the coordinate system that its file's stored header declares.

    The rows of `new` must be converted to that system to be compared with the model's numbers.
    A system that the user gave is trusted, and so is the model's own where `new` has adopted it.
    """
    stored = model.position
    if not (stored and stored.crs and new.position and new.position.crs):
        return model
    if model.options.get(CRS.name) or new.options.get(CRS.name) == stored.crs:
        return model
    for reader in registry.readers:
        with guarding(registry.readers.culprit(reader.name)):
            true = reader.declared_position and reader.declared_position(model.metadata)
        if true and true.crs and true.crs != stored.crs and true.x == stored.x:
            return _with_true_heights(replace(model, position=replace(stored, crs=true.crs)))
    return model


def _with_true_heights(model: Table) -> Table:
    """Give z the unit of the table's system, and check any converted copy of z against it."""
    assert model.position
    if not (z := model.position.z):
        return model
    unit = system_height_unit(model.position)
    if copy := model.scaled_z:
        expected = model.numbers[z].to_numpy() * length_ratio(unit, model.columns[copy].unit)
        if not np.allclose(model.numbers[copy].to_numpy(), expected):
            raise InputError(
                "This project was saved by a version that misread the unit of its heights. Open "
                "its data file again, cluster it and save it, before labelling new rows."
            )
    return replace(model, columns={**model.columns, z: replace(model.columns[z], unit=unit)})
