import pytest

from densiscope.host.registry import Registry
from densiscope.storage.opening import open_table


@pytest.fixture(scope="session")
def built_ins():
    return Registry(third_party=False)


@pytest.fixture
def read(tmp_path, built_ins):
    """Saves text or bytes under a name, and opens the file."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, built_ins, options)

    return read
