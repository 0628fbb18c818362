"""The options that text files and spreadsheets share."""

from densiscope.api import Parameter

DECIMAL = Parameter(
    "decimal",
    str,
    label="Decimal mark",
    help="The mark in 1.5 or 1,5. The other one separates thousands.",
    choices=(".", ","),
)
HEADER_ROW = Parameter(
    "header_row",
    int,
    label="Header row",
    help="The line that names the columns, counted from 1, or 0 if there is none.",
    minimum=0,
    maximum=100_000,
)
