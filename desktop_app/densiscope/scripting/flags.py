"""The parameters that have a command-line option of their own. Any other takes `--set`."""

PARAMETER_OPTIONS = {
    "eps": "the radius, such as 0.5 or 500m; without it, settings are suggested",
    "min_samples": "MinPts, counting the point itself",
}
READER_OPTIONS = {
    "sheet": "the sheet of a workbook",
    "separator": "between cells: a character, tab or space",
    "decimal": "the decimal mark: . or ,",
    "encoding": "such as utf-8, cp1252 or gb18030",
    "header_row": "the line of the column names, from 1; 0 for none",
    "first_line": "the line on which the table begins, from 1",
    "last_line": "the line on which it ends",
    "date_order": "for dates such as 03/04/2024: dmy or mdy",
    "crs": "the coordinate system of x and y, such as EPSG:27700",
    "condensed": "true for a distance matrix in SciPy's condensed form",
    "dense": "true gives a large sparse matrix all its columns, and false keeps a small one sparse",
}


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"
