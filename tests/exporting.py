"""Writing a bare frame through the built-in writers."""

from densiscope.api import Export, Position
from densiscope.host.registry import Registry
from densiscope.storage.exporting import export_formats, print_export, save_export

BUILT_INS = Registry(third_party=False)
FORMATS = export_formats(BUILT_INS)


def write_frame(frame, path, positions=None, table=None, crs=None):
    position = None if positions is None else Position(*positions.columns, crs=crs)
    save_export(Export(frame, table, position=position, coordinates=positions), path, BUILT_INS)


def write_csv(frame, stream):
    print_export(Export(frame), stream, BUILT_INS)
