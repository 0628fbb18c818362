"""Downloading from the Hugging Face hub, by its own client in a process of its own.

That process can be ended at any moment by Cancel, and the client's settings, which it takes from
the environment, do not change for a program that uses Densiscope.
"""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from densiscope.api import InputError, checkpoint, start_python

_CLIENT_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_XET": "1",  # Plain HTTPS writes the file in order, so its size is the progress.
    "PYTHONIOENCODING": "utf-8",
}
_PROGRAM = """
import logging, sys
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

logging.disable()
repository, revision, folder, *names = sys.argv[1:]
try:
    # With no network this fails at once, where a download would keep trying for half a minute.
    get_hf_file_metadata(hf_hub_url(repository, names[0], revision=revision), token=False)
    for name in names:
        hf_hub_download(repository, name, revision=revision, local_dir=folder, token=False)
except Exception as error:
    cause = error.__cause__ or error
    print((str(cause).strip() or type(cause).__name__).splitlines()[0][:200])
    sys.exit(1)
"""


def hub_address() -> str:
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


def fetch(repository: str, revision: str, names: Sequence[str], size: int, folder: Path) -> None:
    """Download files of one commit into `folder`. `size` is their total in bytes."""
    arguments = ("-c", _PROGRAM, repository, revision, str(folder), *names)
    with start_python(
        *arguments, env=os.environ | _CLIENT_SETTINGS, stdout=subprocess.PIPE
    ) as child:
        try:
            while (said := _output_once_ended(child)) is None:
                checkpoint(min(1, _bytes_in(folder) / size))
        finally:
            child.kill()
    if child.returncode:
        reason = said.decode(errors="replace").strip().rstrip(".") or "it stopped"
        raise InputError(f"The download failed with: {reason}.")
    if sum((folder / name).stat().st_size for name in names) != size:
        raise InputError("The downloaded files are damaged, or are not the expected ones.")


def _output_once_ended(child: subprocess.Popen[bytes]) -> bytes | None:
    try:
        return child.communicate(timeout=0.05)[0]
    except subprocess.TimeoutExpired:
        return None


def _bytes_in(folder: Path) -> int:
    try:
        return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    except FileNotFoundError:  # The client has just moved a finished file.
        return _bytes_in(folder)
