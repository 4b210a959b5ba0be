"""Tables that a library reads for us. Each is copied once to a temporary folder, where DuckDB does the work."""
