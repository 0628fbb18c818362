"""Parsing a JSON file, which may hold GeoJSON features or plain records."""

import json
import re
from pathlib import Path

from densiscope.api import InputError, Table, checkpoint, stage
from densiscope_plugins.readers._features import Features
from densiscope_plugins.readers._records import table_of_records
from densiscope_plugins.readers._text import Text

_BETWEEN_DOCUMENTS = re.compile(r"[\s\x1e]*")


def read_json(path: Path, encoding: str | None) -> Table:
    text = Text(path, encoding)
    source = "".join(text.blocks())
    stage("Reading records")
    features = Features(source.count('"Feature"'))
    decoder = json.JSONDecoder(object_hook=features.take, strict=False)
    documents, end = [], 0
    try:
        while (gap := _BETWEEN_DOCUMENTS.match(source, end)) and gap.end() < len(source):
            document, end = decoder.raw_decode(source, gap.end())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    checkpoint()
    whole = documents[0] if len(documents) == 1 else documents
    table = (
        features.table(whole, path.name) if features.count else table_of_records(whole, path.name)
    )
    return text.described(table)
