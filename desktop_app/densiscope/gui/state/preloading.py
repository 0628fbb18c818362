"""Loading slow libraries in the background, before the first run needs them."""

from densiscope import warmup
from densiscope.gui.jobs import Jobs


def preload(jobs: Jobs) -> None:
    jobs.start("preload", warmup.load, lambda _: None, quiet=True)
