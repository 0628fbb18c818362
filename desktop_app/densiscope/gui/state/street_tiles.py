"""Fetching street tiles, from an address that the user has agreed to."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from math import ceil
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QSettings, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QImage

from densiscope.api import Array
from densiscope.host import folders
from densiscope.picture.maps.tiles import OPENSTREETMAP_CREDIT, SIDE, Provider, Tile

if TYPE_CHECKING:
    from PySide6.QtNetwork import QNetworkAccessManager, QNetworkReply

USUAL = Provider("https://tile.openstreetmap.org/{z}/{x}/{y}.png", OPENSTREETMAP_CREDIT)
_AT_ONCE, _MOST_KEPT, _LARGEST_BYTES, _CACHE_BYTES = 2, 300, 4 << 20, 200 << 20
_PAUSE_MS, _TIMEOUT_MS, _RETRY_SECONDS = 200, 15_000, 60
_REFUSALS = (403, 429, 503)
_LONGEST_BACKOFF_SECONDS, _LONGEST_TIMER_SECONDS = 3600, 86_400


class _Backoff(NamedTuple):
    """A server's back-off: when it ends, by `monotonic`, and the number of refusals in a row."""

    until: float = 0
    refusals: int = 0


class StreetTiles(QObject):
    """Fetches and caches street tiles. `provider` is None until `turn_on` is called.

    Only the tiles in view are requested, two at a time, once the view has stopped moving. A server
    that refuses a request gets no more until the time that it names, even if tiles are turned off
    and on again.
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
        self._backoffs: dict[str, _Backoff] = {}  # By the server's name.
        self._resume = QTimer(self, singleShot=True)
        self._resume.timeout.connect(self._fetch)

    def turn_on(self, provider: Provider) -> None:
        self.turn_off()
        self.provider = provider
        self.changed.emit()

    def turn_off(self) -> None:
        was_on, replies = self.provider, self._replies
        self.provider, self.tiles, self._wanted = None, {}, []
        self._replies, self._failures = {}, {}
        for reply in replies:
            reply.abort()
        if was_on:
            self.changed.emit()

    def want(self, tiles: list[Tile]) -> None:
        if self.provider and tiles != self._wanted:
            self._wanted = tiles
            self._pause.start()

    def _fetch(self) -> None:
        if not self.provider:
            return
        rest = self._backoffs.get(self.provider.host, _Backoff()).until - monotonic()
        if rest > 0:
            self._resume.start(ceil(1000 * min(rest, _LONGEST_TIMER_SECONDS)))
        for tile in self._wanted:
            has_failed = monotonic() < self._failures.get(tile, 0)
            is_known = tile in self.tiles or tile in self._replies.values() or has_failed
            if is_known or len(self._replies) >= _AT_ONCE:
                continue
            address = QUrl(self.provider.address_of(tile))
            if rest <= 0 or self._network.cache().metaData(address).isValid():
                self._replies[self._ask(address, from_disk=rest > 0)] = tile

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

    def _ask(self, address: QUrl, *, from_disk: bool) -> QNetworkReply:
        from PySide6.QtNetwork import QNetworkRequest

        request, setting = QNetworkRequest(address), QNetworkRequest.Attribute
        request.setRawHeader(b"User-Agent", f"Densiscope/{version('densiscope')}".encode())
        request.setRawHeader(b"Accept-Language", b"*")
        sources = request.CacheLoadControl
        source = sources.AlwaysCache if from_disk else sources.PreferCache
        request.setAttribute(setting.CacheLoadControlAttribute, source.value)
        request.setAttribute(setting.CookieLoadControlAttribute, request.LoadControl.Manual.value)
        reply = self._network.get(request)
        reply.downloadProgress.connect(
            lambda size, _: reply.abort() if size > _LARGEST_BYTES else None
        )
        return reply

    def _take(self, reply: QNetworkReply) -> None:
        from PySide6.QtNetwork import QNetworkRequest

        reply.deleteLater()
        if (tile := self._replies.pop(reply, None)) is None or not self.provider:
            return
        is_whole = reply.error() == reply.NetworkError.NoError
        image = QImage.fromData(reply.readAll()) if is_whole else QImage()
        if reply.attribute(QNetworkRequest.Attribute.HttpStatusCodeAttribute) in _REFUSALS:
            self._back_off(self.provider.host, _seconds_to_wait(reply))
        elif image.isNull():
            if not self._failures:
                self.failed.emit(
                    f"The street map could not be loaded from {self.provider.host}. The plot "
                    "still works without it."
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
            if self._backoffs.get(self.provider.host, _Backoff()).until <= monotonic():
                self._backoffs.pop(self.provider.host, None)
        if not self._pause.isActive():
            self._fetch()

    def _back_off(self, host: str, asked_seconds: float | None) -> None:
        """Send a server no requests for as long as it asks, and longer if it keeps refusing."""
        now, (until, refusals) = monotonic(), self._backoffs.get(host, _Backoff())
        if until <= now:  # Otherwise this request was already on its way at the last refusal.
            refusals += 1
            if refusals == 1:
                self.failed.emit(
                    f"{host} is refusing requests for now. The street map will load when it "
                    "accepts them again."
                )
        first_backoff = _RETRY_SECONDS if asked_seconds is None else 1
        backoff = min(first_backoff * 2 ** (refusals - 1), _LONGEST_BACKOFF_SECONDS)
        self._backoffs[host] = _Backoff(
            max(until, now + max(backoff, asked_seconds or 0)), refusals
        )


def _seconds_to_wait(reply: QNetworkReply) -> float | None:
    """Return the seconds that a reply's Retry-After header asks for, as a number or a date.

    Returns None if the header is missing or is neither.
    """
    asked, sent = (
        bytes(reply.rawHeader(name).data()).decode("latin-1").strip()
        for name in ("Retry-After", "Date")
    )
    if asked.isdecimal():
        return float(asked)
    if until := _http_date(asked):
        # By the server's clock, since this computer's may be wrong.
        return (until - (_http_date(sent) or datetime.now(UTC))).total_seconds()
    return None


def _http_date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def agreed_provider(preferences: QSettings) -> Provider | None:
    """Return the tile provider that the user has agreed to, if any.

    The agreement is stored in the preferences, and never in a project.
    """
    address, credit = (str(preferences.value(f"tiles/{name}", "")) for name in Provider._fields)
    return Provider(address, credit) if address else None


def store_agreement(preferences: QSettings, provider: Provider | None) -> None:
    preferences.remove("tiles")
    for name, value in provider._asdict().items() if provider else ():
        preferences.setValue(f"tiles/{name}", value)
