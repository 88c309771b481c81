"""The kinds of file that Pente reads and writes."""

CSV = "text/csv"
TSV = "text/tab-separated-values"
PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

TABLE_TYPES = {".csv": CSV, ".tsv": TSV, ".parquet": PARQUET, ".xlsx": XLSX}
RESULT_TYPES = {
    "json": "application/json",
    "jsonl": "application/jsonl",
    "csv": CSV,
    "parquet": PARQUET,
}
