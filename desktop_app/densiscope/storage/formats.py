"""Choosing the reader for a file, and naming a format that no reader knows."""

from pathlib import Path

from densiscope.api import InputError, Reader
from densiscope.host.registry import Registry

_TEXT_EXTENSION = ".txt"
_LACKING = {
    "an archive, so unpack it first": ".7z .rar .tar .tgz .bz2 .xz .zst",
    "a map file": ".gml .osm .fgb .topojson .mif .dxf",
    "a part of a shapefile, so open the .shp file beside it": ".shx .dbf .prj .cpg",
    "a point cloud or a mesh": ".pcd .e57 .obj .off .stl .vtk",
    "a statistics package's file": ".sav .dta .sas7bdat .rds .rda .rdata .pkl .pickle",
    "a database or an array store": ".db .sqlite .mdb .accdb .h5 .hdf5 .nc .fits .feather .arrow",
    "a file of sequences or structures": ".fasta .fa .fastq .pdb .sdf .mol2 .cif .mtx",
    "a document": ".pdf .doc .docx .odt .rtf .html .htm .xml .yaml .yml .toml .ipynb .numbers",
    "a picture": ".png .jpg .jpeg .gif .tif .tiff .svg",
}


def reader_for(path: Path, registry: Registry) -> Reader:
    """The reader with the longest matching extension, or else the one for plain text.

    Of two readers for one extension the later wins, which is the third party's.
    """
    if reader := _listed_reader(path.name, registry):
        return reader
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    for description, extensions in _LACKING.items():
        if extension in extensions.split():
            raise InputError(
                f"Densiscope cannot open {extension} files. {path.name} is {description}. It "
                "opens CSV, Excel, Parquet, JSON, GeoJSON, GeoPackage, shapefiles, GPX, KML, "
                "LAS, PLY and what plugins add."
            )
    reader = _listed_reader(_TEXT_EXTENSION, registry, built_in=True)
    assert reader
    return reader


def has_own_reader(path: Path, registry: Registry) -> bool:
    """Whether some reader lists the file's extension."""
    return _listed_reader(path.name, registry) is not None


def _listed_reader(name: str, registry: Registry, *, built_in: bool = False) -> Reader | None:
    name, readers = name.lower(), list(registry.readers)
    matches = {
        (name.endswith(extension), len(extension)): reader
        for reader in (reversed(readers) if built_in else readers)
        for extension in reader.extensions
        if name.endswith((extension, f"{extension}.gz"))
    }
    return matches[max(matches)] if matches else None
