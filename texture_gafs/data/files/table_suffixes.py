"""Which files are tables."""

from pathlib import Path

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")


def is_table_name(path: Path) -> bool:
    suffixes = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, ".arff", ".numbers")
    return path.suffix.lower() in suffixes and not path.is_dir()
