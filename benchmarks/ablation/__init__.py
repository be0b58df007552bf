"""What each stage and constant is worth, on tables that give no reported figure (`benchmarks/tuning_tables.py`)."""
