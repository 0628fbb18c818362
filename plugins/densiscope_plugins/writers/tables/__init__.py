"""Writers for tables: delimited text, Excel and Parquet."""
