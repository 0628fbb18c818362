"""A made-up table of a shop's customers, for the sample of segments."""

import numpy as np

from densiscope.api import Table

# For each kind of customer: their share, age, orders a year, basket, days since the last order,
# and the chances that they shop online and that they have left.
_KINDS = np.array(
    [
        (0.34, 27, 9, 22, 25, 0.9, 0.15),
        (0.28, 44, 30, 70, 8, 0.5, 0.04),
        (0.24, 52, 3, 30, 190, 0.3, 0.55),
        (0.14, 63, 6, 210, 40, 0.15, 0.1),
    ]
)


def shop_customers(count: int = 2000) -> Table:
    """Four overlapping kinds of customer, with a category, some gaps and an outcome."""
    import polars as pl

    random = np.random.default_rng(7)
    kinds = _KINDS[random.choice(len(_KINDS), count, p=_KINDS[:, 0])]
    age, orders, basket, days = (
        kinds[:, 1:5] * random.lognormal(0, (0.14, 0.3, 0.3, 0.5), (count, 4))
    ).T
    is_online, has_left = (random.random((count, 2)) < kinds[:, 5:]).T
    columns = {
        "customer_id": np.arange(1, count + 1),
        "age": np.where(random.random(count) < 0.03, np.nan, np.maximum(age, 18).round()),
        "orders": np.ceil(orders),
        "basket": basket.round(2),
        "days_since_order": days.round(),
        "channel": pl.Series(["store", "online"]).gather(is_online.astype(int)),
        "churned": has_left,
    }
    return Table.from_frame(pl.DataFrame(columns, nan_to_null=True))
