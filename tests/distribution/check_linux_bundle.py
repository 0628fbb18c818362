"""The real Linux bundle, unpacked in an awkward folder. `make linux-install` runs this."""

import os
import subprocess

import pytest

import installed_copy
from installers.binaries import files_in
from installers.contents import LINUX


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    return tmp_path_factory.mktemp("user")


@pytest.fixture(scope="module")
def bundle(user):
    (folder := user / "My Apps é $5 100%").mkdir()
    subprocess.run(["tar", "-xf", LINUX.output(".tar.xz"), "-C", folder], check=True)
    return folder / "Densiscope"


@pytest.fixture(scope="module")
def data(user):
    (user / "my data").mkdir()
    return installed_copy.prepare(user / "my data", user / ".local/share/densiscope/plugins")


@pytest.fixture
def call(user):
    """Runs a command for a user who has only the settings of some other Python."""
    screen = {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
    path = f"{user}/.local/bin:/usr/bin:/bin"
    usual = screen | {"HOME": user, "PATH": path, "LANG": "C.UTF-8", "PYTHONHOME": "/other"}

    def call(*words, **variables):
        done = subprocess.run(
            words, env=usual | variables, capture_output=True, text=True, timeout=600
        )
        return done.returncode, done.stdout + done.stderr

    return call


def test_the_desktop_entry_opens_the_window_and_can_be_removed(bundle, user, data, call):
    before = files_in(bundle)
    entry = user / ".local/share/applications/densiscope.desktop"
    assert call(bundle / "add-to-desktop")[0] == 0
    assert call("desktop-file-validate", entry) == (0, "")
    status, printed = call("gio", "launch", entry, data, DENSISCOPE_CHECK=data.parent)
    assert status == 0, printed
    seen = installed_copy.check_window(data.parent, "window-on-linux.png")
    assert (seen["platform"], seen["file"]) == ("xcb", data.name)
    project = data.with_name("saved.densiscope")
    assert "application/x-densiscope" in call("gio", "info", project)[1]

    installed_copy.check_command(lambda *words: call("densiscope", *words), data)
    assert files_in(bundle) == before
    assert call(bundle / "add-to-desktop", "--remove")[0] == 0
    assert not entry.exists()
    assert not os.path.lexists(user / ".local/bin/densiscope")
