"""Readers for tables: delimited text, workbooks, Parquet and ARFF."""
