"""`python -m installers windows|linux|macos` writes that system's installer in `dist`."""

import argparse

from installers import linux, macos, windows
from installers.contents import ROOT

BUILDERS = {"windows": windows.build, "linux": linux.build, "macos": macos.build}

parser = argparse.ArgumentParser(prog="python -m installers")
parser.add_argument("system", choices=BUILDERS)
parser.add_argument("--fast", action="store_true", help="compress lightly, for a trial")
arguments = parser.parse_args()
(ROOT / "dist").mkdir(exist_ok=True)
built = BUILDERS[arguments.system](fast=arguments.fast)
print(f"{built.relative_to(ROOT)}: {built.stat().st_size / 1e6:.0f} MB")
