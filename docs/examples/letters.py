"""An encoder with no pretrained model: a text's vector counts its runs of three letters."""

from zlib import crc32

import numpy as np

from densiscope.api import Parameter, TextModel, hookimpl, meaning_metric


def choose_model(texts, width):
    def encode(texts):
        counts = np.zeros((len(texts), width))
        for row, text in enumerate(texts):
            padded = f" {text.lower()} "
            for start in range(len(padded) - 2):
                counts[row, crc32(padded[start : start + 3].encode()) % width] += 1
        return counts

    return TextModel(f"letters 1, width {width}", lambda folder: encode)


@hookimpl
def densiscope_metrics():
    width = Parameter("width", int, 256, minimum=2)
    return [meaning_metric("letters", choose_model, label="Letters", parameters=(width,))]
