"""The worked examples in the manual's reference pages give the results that the pages state."""

import re
import shlex
from pathlib import Path

import pytest

import densiscope
from densiscope.cli import main

DOCS = Path(__file__).parents[1] / "docs"

# For each page whose commands run on a sample: words of its own, and what the commands print.
STATED = {
    "algorithms": ("five blobs", " 5 clusters"),
    "goals": ("--set width=500m", "eps=250"),
    "measures": ("three are kept", " 3 clusters"),
    "preparing": ("4 clusters, and leaves 38 rows", " 4 clusters, 38 noise"),
    "project-format": ("n_unique() == 2", " 2 clusters"),
    "scripting": ("3,240 points, 22 clusters, 1,407 noise (43%)",) * 2,
    "suggestion": ("eps=0.16 (suggested), min_samples=3 (suggested)",) * 2,
}


def examples(page):
    """The page's commands that start from a sample, and its programs that assert a result."""
    blocks = re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [
        (language, code)
        for language, code in blocks
        if code.startswith("densiscope sample") or (language == "python" and "\nassert " in code)
    ]


# The examples of plugins.md need their plugins installed: see tests/host/test_docs.py.
PAGES = [page for page in sorted(DOCS.glob("*.md")) if page.stem != "plugins" and examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for language, code in examples(page):
        if language == "python":
            exec(code, {"densiscope": densiscope})
            continue
        for line in code.splitlines():
            assert main(shlex.split(line)[1:]) == 0
        stated, printed = STATED[page.stem]
        assert stated in " ".join(page.read_text("utf-8").split())
        assert printed in capsys.readouterr().err
