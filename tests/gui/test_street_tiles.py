"""Street tiles, against a server of the test's own on loopback."""

import io
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from densiscope.gui.state import street_tiles
from densiscope.picture.drawing.shapes import Box, Text, text_width
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.maps.tiles import OPENSTREETMAP_CREDIT, Credit, Provider

PLACES = "lat,lon\n48.85,2.35\n48.851,2.351\n48.87,2.39\n"


class Tiles(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        if self.server.refusal:
            status, retry_after = self.server.refusal
            self.send_response_only(status)
            self.send_header("Date", "Sun, 06 Nov 1994 08:00:00 GMT")
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        Image.new("RGB", (256, 256), "red").save(tile := io.BytesIO(), "PNG")
        body = b"no picture" if self.path.startswith("/broken") else tile.getvalue()
        self.send_response(302 if self.server.onward else 200)
        self.send_header("Location", self.server.onward + self.path)
        self.send_header("Cache-Control", "max-age=600")
        self.send_header("Set-Cookie", "who=you")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(onward=""):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Tiles))
        server.requests, server.onward, server.refusal = [], onward, None
        server.root = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def offer(app, root):
    app.open_text(PLACES)
    app.menu("view.streets")
    app.dialog.address.setText(root + "/{z}/{x}/{y}.png")
    app.dialog.credit.setText("© Test")
    return app.dialog


def rest(app):
    app.qtbot.wait(50)
    streets = app.session.streets
    app.qtbot.waitUntil(lambda: not (streets._pause.isActive() or streets._replies), timeout=20_000)
    app.settle()


def has_streets(app):
    plot = app.window.workspace.area.plot
    return plot.grab().toImage().pixelColor(plot.width() // 3, 70).green() < 150


def test_nothing_is_fetched_until_the_user_agrees(app, serve):
    server = serve()
    dialog = offer(app, server.root)
    assert "127.0.0.1 will learn your IP address" in dialog.explanation.text()
    QTest.keyClick(dialog.address, Qt.Key.Key_Return)
    rest(app)
    assert (server.requests, app.window.commands["view.streets"].isChecked()) == ([], False)
    assert not app.window.commands["view.forget_tile_server"].isEnabled()


def test_tiles_are_credited_identified_cached_and_kept_out_of_projects(app, serve, home):
    server = serve()
    offer(app, server.root).confirm.click()
    rest(app)
    assert has_streets(app)
    paths = [path for path, _ in server.requests]
    assert 0 < len(paths) == len(set(paths)) < 30
    assert {(h["User-Agent"].split("/")[0], h["Cookie"]) for _, h in server.requests} == {
        ("Densiscope", None)
    }
    assert "© Test" in app.export_plot("map.svg").read_text("utf-8")
    with zipfile.ZipFile(saved := app.menu("file.save", "work.densiscope")) as project:
        assert b"127.0.0.1" not in project.read("project.json")
    app.menu("file.open", saved)
    rest(app)
    assert not has_streets(app)
    app.menu("view.streets")  # It asks no second time, and the tiles come from the disk.
    rest(app)
    assert (has_streets(app), len(server.requests)) == (True, len(paths))
    assert list(home.glob("tiles/**/*.d"))
    app.menu("view.forget_tile_server")
    assert not list(home.glob("tiles/**/*.d"))
    app.menu("view.streets")
    assert not app.dialog.confirm.isEnabled()


@pytest.mark.parametrize("fault", ["broken", "redirected"])
def test_the_map_works_when_the_server_does_not(app, serve, fault):
    other = serve()
    server = serve(other.root if fault == "redirected" else "")
    offer(app, f"{server.root}/{fault}").confirm.click()
    rest(app)
    assert "street map could not be loaded" in app.message
    assert (has_streets(app), other.requests) == (False, [])
    assert len(server.requests) < 60


@pytest.fixture
def clock(monkeypatch):
    """Sets how far the tile client's clock is ahead."""
    return lambda ahead: monkeypatch.setattr(
        street_tiles, "monotonic", lambda: time.monotonic() + ahead
    )


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (429, "600", 600),
        (503, "Sun, 06 Nov 1994 08:10:00 GMT", 600),
        (429, "Sun Nov  6 10:00:00 1994", 7200),
        (403, None, 60),
        (503, "soon", 60),
    ],
)
def test_a_refusal_rests_the_whole_server(app, serve, clock, status, retry_after, seconds):
    server = serve()
    server.refusal = status, retry_after
    offer(app, server.root).confirm.click()
    rest(app)
    assert "refusing requests" in app.message
    server.refusal = None
    clock(seconds - 30)
    for command in ("view.zoom_in", "view.streets", "view.streets"):
        app.menu(command)
        rest(app)
    assert (len(server.requests), has_streets(app)) == (2, False)
    clock(seconds)
    app.menu("view.zoom_out")
    rest(app)
    assert has_streets(app)


def test_tiles_follow_by_themselves_after_the_rest(app, serve):
    server = serve()
    server.refusal = 429, "1"
    offer(app, server.root).confirm.click()
    rest(app)
    server.refusal = None
    app.qtbot.waitUntil(lambda: has_streets(app), timeout=30_000)


def test_tiles_on_the_disk_are_shown_while_the_server_rests(app, serve):
    server = serve()
    offer(app, server.root).confirm.click()
    rest(app)
    server.refusal, before = (429, "9" * 30), len(server.requests)
    for command in [*["view.zoom_in"] * 3, "view.streets", *["view.zoom_out"] * 3, "view.streets"]:
        app.menu(command)
        rest(app)
    assert (len(server.requests) - before, has_streets(app)) == (2, True)


def test_a_short_openstreetmap_credit_is_completed_in_figures(app, serve):
    dialog = offer(app, serve().root)
    dialog.credit.setText("© OpenStreetMap contributors")
    dialog.confirm.click()
    rest(app)
    figure = ElementTree.parse(app.export_plot("map.svg"))
    assert OPENSTREETMAP_CREDIT in figure.getroot().itertext()


def test_openstreetmaps_own_tiles_always_have_its_credit():
    assert Provider(street_tiles.USUAL.address, "").full_credit == OPENSTREETMAP_CREDIT
    assert street_tiles.USUAL.full_credit == OPENSTREETMAP_CREDIT
    assert "openstreetmap.org/copyright" in OPENSTREETMAP_CREDIT


def test_a_credit_is_whole_on_a_narrow_map():
    scale_bar = SimpleNamespace(shapes=lambda *_: [Box(6, 166, 80, 28)])
    shapes = Credit(OPENSTREETMAP_CREDIT, (scale_bar,)).shapes(Canvas((0, 1, 0, 1), 200, 200), 4)
    assert shapes[0].top + shapes[0].height <= 166
    lines = [shape.text for shape in shapes if isinstance(shape, Text)]
    assert " ".join(lines) == OPENSTREETMAP_CREDIT
    assert max(text_width(line, 11) for line in lines) <= 200
