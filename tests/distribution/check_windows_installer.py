"""The real installer's whole life under Wine, in order. `make wine-install` runs this."""

import re
import shutil
import time

import pytest

import installed_copy
from installers import windows
from installers.binaries import files_in
from installers.contents import BUILD, VERSION, WINDOWS
from installers.runtime import write
from installers.wine import Wine, windows_path

INSTALLER, BUILT = WINDOWS.output("-setup.exe"), BUILD / WINDOWS.name / "Densiscope"
UNINSTALL_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Densiscope"
CLASSES = r"HKCU\Software\Classes"
OWN_PATH = ";".join(
    rf"%USERPROFILE%\tool {number}" for number in range(60)
)  # Over 1,024 characters.
FIRST, SECOND = "My Apps é", "Shared"
OWN_FILES = [f"{FIRST}/notes.txt", f"{FIRST}/runtime/Lib/mine.txt", f"{SECOND}/bin/densiscope.exe"]


class Computer(Wine):
    @property
    def user(self):
        (user,) = (each for each in (self.drive / "users").iterdir() if each.name != "Public")
        return user

    @property
    def shortcuts(self):
        return list(self.user.rglob("Densiscope.lnk"))

    def install(self, installer, folder=None):
        """NSIS takes the folder without quotes, so its words are passed one by one."""
        words = f"/D=C:\\{folder}".split() if folder else []
        return self.call(installer, "/S", *words)[0]

    def value(self, key, name=None):
        _, printed = self.call("reg", "query", key, *(("/v", name) if name else ("/ve",)))
        printed = printed.encode(errors="surrogateescape").decode("cp437")
        found = re.search(r"REG_\w+ {4}(.*)", printed)
        return found and found[1]

    def registry(self):
        self.call("reg", "export", "HKCU", r"C:\user.reg", "/y")
        return (self.drive / "user.reg").read_text("utf-16")

    def densiscope(self, *words):
        """Run the command by its name, with settings left by another Python."""
        added = self.value(r"HKCU\Environment", "Path").split(";")[-1]  # Wine drops a long PATH.
        return self.call("cmd", "/c", "densiscope", *words, WINEPATH=added, PYTHONHOME=r"C:\Other")

    def open_in_window(self, file, kind):
        """Run the command for a kind of file. Wine's own shell ignores one user's file types."""
        command = self.value(rf"{CLASSES}\{kind}\shell\open\command")
        words = [word.replace("%1", windows_path(file)) for word in re.findall('"(.*?)"', command)]
        assert self.call(*words, DENSISCOPE_CHECK=windows_path(file.parent))[0] == 0


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """The installed copy uses the Windows user's own folders, and the real screen."""
    monkeypatch.delenv("QT_QPA_PLATFORM")
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)


@pytest.fixture(scope="module")
def computer():
    computer = Computer("installer")
    computer.create()
    with computer.running():
        for key, name, kind, value in (
            (r"HKCU\Environment", "Path", "REG_EXPAND_SZ", OWN_PATH),
            (rf"{CLASSES}\.csv\OpenWithProgids", "Other.Program", "REG_SZ", "1"),
        ):
            assert (
                computer.call("reg", "add", key, "/v", name, "/t", kind, "/d", value, "/f")[0] == 0
            )
        yield computer


@pytest.fixture(scope="module")
def data(computer, tmp_path_factory):
    plugins = computer.user / "AppData" / "Local" / "densiscope" / "plugins"
    return installed_copy.prepare(tmp_path_factory.mktemp("my data"), plugins)


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in files_in(folder)}


def test_it_replaces_an_earlier_version_in_the_usual_folder(computer, tmp_path):
    earlier = tmp_path / "Densiscope"
    write(earlier / "runtime" / "Lib" / "stale.py", "")
    shutil.copy(BUILT / "runtime" / "densiscope.ico", earlier / "runtime")
    assert computer.install(windows.pack(earlier, tmp_path / "old.exe", "0.1", fast=True)) == 0
    usual = computer.user / "AppData" / "Local" / "Programs" / "Densiscope"
    assert "runtime/Lib/stale.py" in names_in(usual)

    write(computer.drive / OWN_FILES[0], "mine")
    assert computer.install(INSTALLER, FIRST) == 0
    assert not usual.exists()
    assert names_in(computer.drive / FIRST) == names_in(BUILT) | {"uninstall.exe", "notes.txt"}
    assert computer.value(UNINSTALL_KEY, "DisplayVersion") == VERSION


def test_it_is_in_the_start_menu_on_the_path_and_under_open_with(computer):
    (shortcut,) = computer.shortcuts
    for text in ("densiscope-window.exe", "densiscope.ico"):
        assert text.encode("utf-16-le") in shortcut.read_bytes()
    assert computer.value(r"HKCU\Environment", "Path") == rf"{OWN_PATH};C:\{FIRST}\bin"
    assert computer.densiscope("--version") == (0, f"densiscope {VERSION}\n")
    assert computer.value(rf"{CLASSES}\.csv\OpenWithProgids", "Densiscope.Data") is not None


def test_the_window_opens_a_file_exports_and_installs_a_wheel(computer, data):
    computer.open_in_window(data, "Densiscope.Data")
    seen = installed_copy.check_window(data.parent, "window-under-wine.png")
    assert (seen["platform"], seen["file"], seen["appearance"]) == ("windows", data.name, None)


def test_the_command_writes_each_format_and_uses_both_plugins(computer, data):
    installed_copy.check_command(computer.densiscope, data, windows_path)


def test_nothing_is_changed_while_the_app_runs(computer):
    before = names_in(computer.drive / FIRST)
    python = computer.drive / FIRST / "runtime" / "python.exe"
    with computer.start(python, "-uc", "print('running'); input()") as process:
        assert process.stdout.readline() == "running\n"
        assert computer.install(INSTALLER) == 2
        process.communicate("\n")
    assert names_in(computer.drive / FIRST) == before


def test_an_upgrade_keeps_plugins_and_preferences_and_spares_other_files(computer, data):
    for name in OWN_FILES:
        write(computer.drive / name, "mine")
    assert computer.install(INSTALLER, SECOND) == 0
    assert names_in(computer.drive / FIRST) == {"notes.txt", "runtime/Lib/mine.txt"}
    assert computer.value(UNINSTALL_KEY, "InstallLocation") == rf"C:\{SECOND}\Densiscope"

    project = shutil.copy(data.with_name("saved.densiscope"), data.with_name("kept.densiscope"))
    computer.open_in_window(project, computer.value(rf"{CLASSES}\.densiscope"))
    seen = installed_copy.check_window(data.parent, "window-after-upgrade.png")
    assert seen["appearance"] == "dark"
    assert "halved" in seen["metrics"]


def test_the_uninstaller_removes_only_what_was_installed(computer):
    settings = computer.user / "AppData" / "Local" / "densiscope"
    kept = names_in(settings)
    assert computer.call(computer.drive / SECOND / "Densiscope" / "uninstall.exe", "/S")[0] == 0
    deadline = time.monotonic() + 300  # It hands its work to a copy of itself.
    while computer.value(UNINSTALL_KEY, "DisplayName"):
        assert time.monotonic() < deadline
        time.sleep(1)
    assert names_in(computer.drive / SECOND) == {"bin/densiscope.exe"}
    assert not (computer.drive / SECOND / "Densiscope").exists()
    assert all((computer.drive / name).read_text("utf-8") == "mine" for name in OWN_FILES)
    assert names_in(settings) == kept
    assert not computer.shortcuts
    registry = computer.registry()
    assert not re.findall(r"(?im).*(?:Densiscope[.\]-]|\.densiscope).*", registry)
    assert "Other.Program" in registry
    assert computer.value(r"HKCU\Environment", "Path") == OWN_PATH
