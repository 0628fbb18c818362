"""Asking before a model is downloaded, and then going on with the work that needed it."""

from functools import partial

from PySide6.QtCore import QObject

from densiscope.gui.jobs import Jobs
from densiscope.gui.state.notices import Notice, Notices, Offer
from densiscope.host.downloads import DownloadNeededError, require_files

_CHANNEL = "download"


class ModelDownloads(QObject):
    """Only the button that this puts in the banner lets the window download a model."""

    def __init__(self, jobs: Jobs, notices: Notices) -> None:
        super().__init__(jobs)
        self._jobs, self._notices = jobs, notices
        self._under_way: DownloadNeededError | None = None
        jobs.download_needed.connect(self._ask)
        jobs.changed.connect(self._ask_again_if_cancelled)

    def _ask(self, need: DownloadNeededError) -> None:
        if self._under_way and self._under_way.model.name == need.model.name:
            self._notices.show(None)  # The job will go on when this download ends.
        else:
            offer = Offer("Download", partial(self._download, need))
            self._notices.show(Notice(need.question, offer=offer))

    def _download(self, need: DownloadNeededError) -> None:
        def done(_: None) -> None:
            self._under_way = None
            self._jobs.resume_after_download()

        def failed(message: str) -> None:
            self._under_way = None
            offer = Offer("Try again", partial(self._download, need))
            self._notices.show(Notice(message, is_error=True, offer=offer))

        self._under_way = None
        work = partial(require_files, need.model, is_allowed=True)
        self._jobs.start(_CHANNEL, work, done, failed=failed)
        self._under_way = need

    def _ask_again_if_cancelled(self) -> None:
        if self._under_way and not self._jobs.is_running(_CHANNEL):
            need, self._under_way = self._under_way, None
            self._ask(need)
