"""Compile the kernels that packages list in their kernels.txt, ahead of their use."""

from argparse import ArgumentParser
from pathlib import Path

from densiscope.compile.building import build
from densiscope.compile.targets import TARGETS, host_system, host_target

if __name__ == "__main__":
    parser = ArgumentParser("python -m densiscope.compile", description=__doc__)
    parser.add_argument("packages", nargs="+", metavar="PACKAGE")
    parser.add_argument(
        "--system",
        choices=["this", *TARGETS],
        help="compile for every processor level of a system, and not just for this processor",
    )
    parser.add_argument(
        "--into",
        type=Path,
        metavar="FOLDER",
        help="put the kernels inside the copies of the packages in this folder",
    )
    given = parser.parse_args()
    system = host_system() if given.system == "this" else given.system
    build(given.packages, TARGETS.get(system, []) if system else [host_target()], given.into)
