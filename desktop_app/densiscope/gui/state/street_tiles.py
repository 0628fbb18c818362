"""Fetching street tiles, from an address that the user has agreed to."""

from __future__ import annotations

from functools import cached_property
from importlib.metadata import version
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QSettings, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QImage

from densiscope.api import Array
from densiscope.host import folders
from densiscope.picture.tiles import SIDE, Provider, Tile

if TYPE_CHECKING:
    from PySide6.QtNetwork import QNetworkAccessManager, QNetworkReply

USUAL = Provider("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors")
_AT_ONCE, _MOST_KEPT, _LARGEST_BYTES, _CACHE_BYTES = 2, 300, 4 << 20, 200 << 20
_PAUSE_MS, _TIMEOUT_MS, _RETRY_SECONDS = 200, 15_000, 60


class StreetTiles(QObject):
    """`provider` is None while tiles are off, which they are until `turn_on`.

    Only the tiles in view are asked for, two at a time, once the view has come to rest.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.provider: Provider | None = None
        self.tiles: dict[Tile, Array] = {}
        self._wanted: list[Tile] = []
        self._replies: dict[QNetworkReply, Tile] = {}
        self._failures: dict[Tile, float] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._fetch)

    def turn_on(self, provider: Provider) -> None:
        self.turn_off()
        self.provider = provider
        self.changed.emit()

    def turn_off(self) -> None:
        was_on, replies = self.provider, self._replies
        self.provider, self.tiles, self._wanted, self._replies, self._failures = (
            None,
            {},
            [],
            {},
            {},
        )
        for reply in replies:
            reply.abort()
        if was_on:
            self.changed.emit()

    def want(self, tiles: list[Tile]) -> None:
        if self.provider and tiles != self._wanted:
            self._wanted = tiles
            self._pause.start()

    def _fetch(self) -> None:
        for tile in self._wanted:
            is_resting = monotonic() < self._failures.get(tile, 0)
            is_known = tile in self.tiles or tile in self._replies.values() or is_resting
            if self.provider and not is_known and len(self._replies) < _AT_ONCE:
                self._replies[self._ask(self.provider.address_of(tile))] = tile

    def clear_cache(self) -> None:
        """Delete the tiles on the disk, which show where the user has looked."""
        self._network.cache().clear()

    @cached_property
    def _network(self) -> QNetworkAccessManager:
        from PySide6.QtNetwork import QNetworkAccessManager, QNetworkDiskCache, QNetworkRequest

        network = QNetworkAccessManager(self)
        cache = QNetworkDiskCache(network)
        cache.setCacheDirectory(str(folders.home() / "tiles"))
        cache.setMaximumCacheSize(_CACHE_BYTES)
        network.setCache(cache)
        network.setTransferTimeout(_TIMEOUT_MS)
        # The user agreed to one server, which may not pass the request on to another.
        network.setRedirectPolicy(QNetworkRequest.RedirectPolicy.SameOriginRedirectPolicy)
        network.finished.connect(self._take)
        return network

    def _ask(self, address: str) -> QNetworkReply:
        from PySide6.QtNetwork import QNetworkRequest

        request, setting = QNetworkRequest(QUrl(address)), QNetworkRequest.Attribute
        request.setRawHeader(b"User-Agent", f"Densiscope/{version('densiscope')}".encode())
        request.setRawHeader(b"Accept-Language", b"*")
        request.setAttribute(
            setting.CacheLoadControlAttribute, request.CacheLoadControl.PreferCache.value
        )
        request.setAttribute(setting.CookieLoadControlAttribute, request.LoadControl.Manual.value)
        reply = self._network.get(request)
        reply.downloadProgress.connect(
            lambda size, _: reply.abort() if size > _LARGEST_BYTES else None
        )
        return reply

    def _take(self, reply: QNetworkReply) -> None:
        reply.deleteLater()
        if (tile := self._replies.pop(reply, None)) is None or not self.provider:
            return
        is_whole = reply.error() == reply.NetworkError.NoError
        image = QImage.fromData(reply.readAll()) if is_whole else QImage()
        if image.isNull():
            if not self._failures:
                self.failed.emit(
                    f"{self.provider.host} sent no street tile. The map works without."
                )
            self._failures[tile] = monotonic() + _RETRY_SECONDS
        else:
            image = image.scaled(SIDE, SIDE, mode=Qt.TransformationMode.SmoothTransformation)
            image.convertTo(QImage.Format.Format_ARGB32)
            pixels = np.frombuffer(image.constBits(), np.uint32).reshape(SIDE, SIDE).copy()
            # A new dict each time, since a figure may be reading the old one on another thread.
            kept = sorted(self.tiles.items(), key=lambda item: item[0] in self._wanted)
            self.tiles = dict(kept[-_MOST_KEPT:]) | {tile: pixels}
            self.changed.emit()
        if not self._pause.isActive():
            self._fetch()


def agreed_provider(preferences: QSettings) -> Provider | None:
    """The address that the user has agreed to, if any. It is a preference, and in no project."""
    address, credit = (str(preferences.value(f"tiles/{name}", "")) for name in Provider._fields)
    return Provider(address, credit) if address else None


def store_agreement(preferences: QSettings, provider: Provider | None) -> None:
    preferences.remove("tiles")
    for name, value in provider._asdict().items() if provider else ():
        preferences.setValue(f"tiles/{name}", value)
