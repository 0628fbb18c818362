"""The metric that compares texts by meaning, and the models that it offers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from densiscope.api import (
    Array,
    Download,
    InputError,
    Metric,
    Parameter,
    TextModel,
    hookimpl,
    meaning_metric,
)
from densiscope_plugins.encoders._hub import fetch, hub_address
from densiscope_plugins.encoders._language import is_english

AUTOMATIC, ENGLISH, MULTILINGUAL = "auto", "english", "multilingual"
NEEDED_FILES = ("config.json", "tokenizer.json", "model.safetensors")
OPTIONAL_FILES = ("sentence_bert_config.json", "1_Pooling/config.json", "modules.json")


@dataclass(frozen=True)
class HubModel:
    """A model on the Hugging Face hub, at one commit. `size` is that of its files, in bytes."""

    label: str
    repository: str
    revision: str
    size: int

    def as_text_model(self) -> TextModel:
        files = (*OPTIONAL_FILES, *NEEDED_FILES)
        get = partial(fetch, self.repository, self.revision, files, self.size)
        return TextModel(
            f"{self.repository.partition('/')[2]} {self.revision[:12]} quantised",
            partial(_load, is_quantised=True),
            label=self.label,
            download=Download(get, self.size, f"{hub_address()}/{self.repository}"),
        )


HUB_MODELS = {
    ENGLISH: HubModel(
        "the English model",
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        91_335_827,
    ),
    MULTILINGUAL: HubModel(
        "the multilingual model",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        479_724_235,
    ),
}


def _load(folder: Path, *, is_quantised: bool) -> Callable[[list[str]], Array]:
    from densiscope_plugins.encoders._sentence_model import SentenceModel

    return SentenceModel(folder, is_quantised).encode


def _model_in_folder(given: str) -> TextModel:
    # A project can name any folder, and even looking for a share would contact its server.
    if given.replace("\\", "/").startswith(("//", "/??/")):
        raise InputError(f"The model's folder {given} is on the network. Copy it to this computer.")
    folder = Path(given).expanduser()
    if not (given and folder.is_dir()):
        raise InputError(
            f"`model` must be {AUTOMATIC}, {', '.join(HUB_MODELS)} or a model's folder, and there "
            f"is no folder {given!r}."
        )
    if missing := [name for name in NEEDED_FILES if not (folder / name).is_file()]:
        raise InputError(
            f"The model's folder {given} lacks {' and '.join(missing)}. Only these files are "
            f"read, since others can hold code: {', '.join(NEEDED_FILES)}."
        )
    files = (folder.resolve() / name for name in (*NEEDED_FILES, *OPTIONAL_FILES))
    states = [
        (each, each.stat().st_size, each.stat().st_mtime_ns) for each in files if each.exists()
    ]
    return TextModel(
        f"folder {hashlib.blake2b(repr(states).encode(), digest_size=16).hexdigest()}",
        # How much an unknown model loses by quantising is not known.
        lambda _: _load(folder, is_quantised=False),
        label=f"the model in {given}",
    )


def choose_model(texts: list[str], model: str) -> TextModel:
    if model == AUTOMATIC:
        model = ENGLISH if is_english(texts) else MULTILINGUAL
    return HUB_MODELS[model].as_text_model() if model in HUB_MODELS else _model_in_folder(model)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    model = Parameter(
        "model",
        str,
        AUTOMATIC,
        "Model",
        "The language model that compares the texts. By default it is chosen to suit their "
        "language.",
        choices=(AUTOMATIC, *HUB_MODELS),
        choice_labels={AUTOMATIC: "Automatic", ENGLISH: "English", MULTILINGUAL: "Multilingual"},
        takes_folder=True,
    )
    return [
        meaning_metric(
            "meaning",
            choose_model,
            label="Meaning (text)",
            description="How much two texts differ in meaning, judged by a language model that "
            "runs on this computer. It is 0 for the same meaning, and about 1 for unrelated "
            "texts.",
            parameters=(model,),
        )
    ]
