"""Builds the kernels into the wheel. Everything else about the package is in pyproject.toml.

DENSISCOPE_KERNELS says which to build: those for a system such as windows-x86_64, those for just
this `processor`, or `none`. The default is every processor level of this system.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

WANTED = os.environ.get("DENSISCOPE_KERNELS") or "this"
WHEEL_TAGS = {
    "none": "any",
    "linux-x86_64": "linux_x86_64",
    "linux-aarch64": "linux_aarch64",
    "windows-x86_64": "win_amd64",
    "macos-arm64": "macosx_14_0_arm64",
}


class BuildWithKernels(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # Its source changes, so its kernels belong in the user's cache.
            return
        packages = [path.parent.name for path in Path(self.build_lib).glob("*/kernels.txt")]
        if WANTED == "none":
            for built in Path(self.build_lib).glob("*/_kernels"):  # Left by an earlier build.
                shutil.rmtree(built)
            return
        system = [] if WANTED == "processor" else ["--system", WANTED]
        command = [sys.executable, "-B", "-m", "densiscope.compile", *packages, *system]
        subprocess.run([*command, "--into", "."], cwd=self.build_lib, check=True)


setup(
    cmdclass={"build_py": BuildWithKernels},
    options={"bdist_wheel": {"plat_name": WHEEL_TAGS.get(WANTED, sysconfig.get_platform())}},
)
