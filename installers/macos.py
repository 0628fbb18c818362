"""The app for Apple silicon. It is assembled and checked here, and cannot be run here."""

import plistlib
import shutil
from pathlib import Path

from densiscope.storage.project import EXTENSION
from installers.assembly import archive, assemble, icon
from installers.binaries import check_for_macos, keep_only_arm64
from installers.contents import BUILD, FILES, MACOS, OLDEST_MACOS, PYTHON, RELEASE, data_extensions
from installers.runtime import emptied

_IDENTIFIER = "org.densiscope.Densiscope"
_PROJECT_TYPE = "org.densiscope.project"


def build(*, fast: bool) -> Path:
    app = emptied(BUILD / MACOS.name) / "Densiscope.app"
    contents = app / "Contents"
    assemble(MACOS, contents / "Resources")
    # macOS takes the app's name and icon from the bundle only if the program runs from MacOS/.
    # Python then looks for its libraries, and for the licences, one folder up.
    shutil.copytree(FILES / "macos", contents / "MacOS")
    (contents / "Resources" / "bin" / f"python{PYTHON}").rename(contents / "MacOS" / "python3")
    (contents / "Resources" / "bin").rmdir()
    for name in ("lib", "licences"):
        (contents / name).symlink_to(Path("Resources", name))
    icon(1024).save(contents / "Resources" / "densiscope.icns")
    (contents / "Info.plist").write_bytes(plistlib.dumps(_properties()))
    keep_only_arm64(app)
    print(f"All {check_for_macos(app)} binaries are for arm64, and match their signatures.")
    return archive(app, MACOS.output(".tar.xz"), fast=fast)


def _properties() -> dict[str, object]:
    return {
        "CFBundleName": "Densiscope",
        "CFBundleIdentifier": _IDENTIFIER,
        "CFBundleInfoDictionaryVersion": "6.0",
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": "densiscope",
        "CFBundleIconFile": "densiscope.icns",
        "CFBundleShortVersionString": RELEASE,
        "CFBundleVersion": RELEASE,
        "LSMinimumSystemVersion": OLDEST_MACOS,
        # A script names no processor, so macOS would otherwise start it under Rosetta.
        "LSArchitecturePriority": ["arm64"],
        "LSRequiresNativeExecution": True,
        "NSHighResolutionCapable": True,
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": "Densiscope project",
                "CFBundleTypeIconFile": "densiscope.icns",
                "CFBundleTypeRole": "Editor",
                "LSHandlerRank": "Owner",
                "LSItemContentTypes": [_PROJECT_TYPE],
            },
            {
                "CFBundleTypeName": "Data",
                "CFBundleTypeRole": "Viewer",
                "LSHandlerRank": "Alternate",
                "CFBundleTypeExtensions": [extension[1:] for extension in data_extensions()],
            },
        ],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": _PROJECT_TYPE,
                "UTTypeDescription": "Densiscope project",
                "UTTypeConformsTo": ["public.data"],
                "UTTypeTagSpecification": {"public.filename-extension": [EXTENSION[1:]]},
            }
        ],
    }
