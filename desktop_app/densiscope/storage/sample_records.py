"""The sample for the goal of duplicates."""

from itertools import product

import numpy as np

from densiscope.api import Table

_BRANDS = "Kestrel", "Bélanger", "Okapi", "Marlowe", "Zephyr", "Tamarind", "Lindqvist", "Juniper"
_TRADES = {"Foods": "Foods", "Manufacturing": "Mfg", "Services": "Svcs", "Logistics": "Logistics"}
_STREETS = "Alder", "Harbour", "Quarry", "Mill", "Station", "Orchard"


def suppliers() -> Table:
    """Made-up suppliers, most of which were entered more than once, and not in the same way."""
    import polars as pl

    random, rows = np.random.default_rng(8), []
    for brand, (trade, short) in product(_BRANDS, _TRADES.items()):
        place, slip = f"{random.integers(1, 300)} {random.choice(_STREETS)}", brand[:3] + brand[4:]
        names = [
            f"{brand} {trade} Ltd",
            f"{brand} {trade} Limited".upper().replace("É", "E"),
            f"{brand} {short}",
            f"{trade}, {brand}",
            f"{slip} {trade} Ltd.",
        ]
        for name in [names[0], *random.permutation(names[1:])[: random.integers(4)]]:
            rows.append((str(name), f"{place} {random.choice(['Road', 'Rd', 'Rd.'])}"))
    frame = pl.DataFrame(rows, ["supplier", "address"], orient="row")
    return Table.from_frame(frame[random.permutation(len(rows))])
