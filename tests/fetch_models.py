"""Downloads the real models that are missing. `make test` does so while the kernels compile."""

import conftest  # noqa: F401  It says where the tests keep their models.
from densiscope.host.downloads import require_files
from densiscope_plugins.encoders.meaning import HUB_MODELS

if __name__ == "__main__":
    for model in HUB_MODELS.values():
        require_files(model.as_text_model(), is_allowed=True)
