"""Exported rows name their topics as the cluster table does."""

import polars as pl

from mock_hub import TEXTS


def test_topics_with_the_same_words_have_different_names(hub, command, tmp_path):
    data, rows, clusters = (tmp_path / f"{name}.csv" for name in ("data", "rows", "clusters"))
    shops = ["north"] * len(TEXTS) + ["south"] * len(TEXTS)
    pl.DataFrame({"text": [*TEXTS, *TEXTS], "shop": shops}).write_csv(data)
    flags = "--metric", "meaning", "--eps", "0.15", "--min-samples", "2", "--by", "shop"
    status, said = command(
        "cluster", data, "--columns", "text", *flags, "-o", rows, "--clusters", clusters
    )
    assert status == 0, said
    exported = pl.read_csv(rows).unique("cluster").sort("cluster")["cluster_name"]
    assert exported.n_unique() == 4
    assert set(exported) == set(pl.read_csv(clusters)["name"].head(4))
