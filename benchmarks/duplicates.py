"""How well the goal `duplicates` matches records: `python -m benchmarks.duplicates [FILE...]`.

Each file's true groups must be in its last column.
"""

import sys

import numpy as np
import polars as pl

import densiscope
from benchmarks import messy_records

GENERATED = {
    "firms": lambda: messy_records.firms(5000, 1),
    "firms, 300 rows": lambda: messy_records.firms(300, 2),
    "firms that share brands": lambda: messy_records.firms(5000, 3, brands=0.1),
    "firms, a slip in each name": lambda: messy_records.firms(5000, 4, typos=0.5),
    "firms, 3% repeated": lambda: messy_records.firms(5000, 5, repeated=0.03),
    "Chinese firms": lambda: messy_records.chinese_firms(5000, 6),
    "people": lambda: messy_records.people(5000, 7),
}


def pair_f1(truth, labels):
    """The F1 score over pairs of rows. Rows of noise are in no pair."""
    rows = pl.DataFrame({"truth": truth, "label": np.asarray(labels)})
    grouped = rows.filter(pl.col("label") >= 0)

    def pairs(frame, *keys):
        sizes = frame.group_by(keys).len()["len"].cast(int)
        return (sizes * (sizes - 1)).sum()

    return 2 * pairs(grouped, "truth", "label") / (pairs(rows, "truth") + pairs(grouped, "label"))


def main():
    for name, make in GENERATED.items():
        frame = make()
        labels = densiscope.cluster(frame.drop("class"), find="duplicates").labels
        print(f"{name}: {pair_f1(frame['class'], labels):.2f}")
    for path in sys.argv[1:]:
        table = densiscope.read_table(path)
        result = densiscope.cluster(table)
        print(
            f"{path}: {pair_f1(table.cells[:, -1], result.labels):.2f}", result.settings["columns"]
        )


if __name__ == "__main__":
    main()
