import gc
import os
import tempfile
from pathlib import Path

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Their idle threads spin, and would take the cores from the tests that run beside.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# The real models are downloaded once, and not into each test's own home.
os.environ.setdefault("DENSISCOPE_MODELS", str(platformdirs.user_cache_path("densiscope-tests")))

pytest_plugins = ["shared_fixtures", "mock_hub"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("DENSISCOPE_EXAMPLES", "20")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Else each collection, such as the window's, goes through every module and test.
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def home(homes, monkeypatch):
    """Keeps every test away from the user's own plugins and settings."""
    folder = Path(tempfile.mkdtemp(dir=homes))
    monkeypatch.setenv("DENSISCOPE_HOME", str(folder))
    return folder
