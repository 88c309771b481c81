"""Read the files that people have: CSV, TSV, Parquet and xlsx. docs/files.md gives the rules."""
