"""results.duckdb: its tables, their migration, and the queries over past runs."""
