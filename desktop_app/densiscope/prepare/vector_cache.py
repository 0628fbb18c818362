"""Texts' vectors on disk, so that a text is encoded once. It holds digests, and never a text."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

from densiscope.api import checkpoint
from densiscope.host.folders import home

MOST_BYTES = 500_000_000
_KEYS_A_QUERY = 900
_SECONDS_A_DAY = 86_400
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, day_used INTEGER, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON vectors (day_used);
"""


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """The cache, in one transaction. A damaged file is deleted, so that the next use is afresh."""
    path = home() / "vectors.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)  # Much of a text can be recovered from its vector.
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database, database:
            database.executescript(_SCHEMA)
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            path.unlink()
        raise


def _today() -> int:
    return int(time.time() // _SECONDS_A_DAY)


def cached_vectors(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """Return the vector of each key that has one. A cache that cannot be read has none."""
    found: dict[bytes, bytes] = {}
    with suppress(OSError, sqlite3.Error), _database() as database:
        for start in range(0, len(keys), _KEYS_A_QUERY):
            checkpoint()
            some = keys[start : start + _KEYS_A_QUERY]
            marks = ",".join("?" * len(some))
            found.update(
                database.execute(f"SELECT key, vector FROM vectors WHERE key IN ({marks})", some)
            )
        database.executemany(
            "UPDATE vectors SET day_used = :day WHERE key = :key AND day_used < :day",
            ({"day": _today(), "key": key} for key in found),
        )
    return found


def cache_vectors(vectors: Mapping[bytes, bytes]) -> None:
    """Store vectors if the disk allows. Beyond `MOST_BYTES`, those longest unused are dropped."""
    with suppress(OSError, sqlite3.Error), _database() as database:
        database.executemany(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
            ((key, _today(), vector) for key, vector in vectors.items()),
        )
        while _bytes_in_use(database) > MOST_BYTES and _drop_oldest(database):
            checkpoint()


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free_pages, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free_pages) * page_size)


def _drop_oldest(database: sqlite3.Connection) -> int:
    oldest = "SELECT rowid FROM vectors ORDER BY day_used, rowid LIMIT 100"
    return database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})").rowcount
