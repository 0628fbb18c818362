"""Writes small wheels, as a plugin's author would build them."""

import zipfile

METRIC = """
from densiscope.api import Metric, NormSpace, hookimpl

@hookimpl
def densiscope_metrics():
    return [Metric({name!r}, lambda points: NormSpace(points / 2))]
"""


def write_wheel(folder, name, files, *, version="1.0", needs=(), entry=None, tag="py3-none-any"):
    """`entry` is the module that holds the plugin's hooks. A mere library has none."""
    record = f"{name.replace('-', '_')}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = files | {
        f"{record}/METADATA": "\n".join([*fields, *(f"Requires-Dist: {each}" for each in needs)]),
        f"{record}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{record}/entry_points.txt": f"[densiscope]\n{name} = {entry}\n" if entry else "",
    }
    files[f"{record}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{record}/RECORD"])
    folder.mkdir(exist_ok=True)
    path = folder / f"{record.removesuffix('.dist-info')}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


def plugin_wheel(folder, name="halves", *, metric="halved", first="", files=None, **options):
    """A plugin with one metric. `first` is code that runs when it is imported."""
    module = name.replace("-", "_")
    source = first + METRIC.format(name=metric)
    files = {f"{module}/__init__.py": "", f"{module}/plugin.py": source} | (files or {})
    return write_wheel(folder, name, files, entry=f"{module}.plugin", **options)
