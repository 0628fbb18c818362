"""The parameters that have a command-line option of their own. Any other takes `--set`."""

PARAMETER_OPTIONS = {
    "eps": "the radius; without it, settings are suggested",
    "min_samples": "MinPts, counting the point itself",
}
READER_OPTIONS = {
    "sheet": "the sheet of a workbook",
    "separator": "between cells: a character, tab or space",
    "decimal": "the decimal mark: . or ,",
    "encoding": "such as utf-8, cp1252 or gb18030",
    "header_row": "the line of the column names, from 1; 0 for none",
}


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"
