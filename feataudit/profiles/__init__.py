"""What is remembered of a column, and how two such profiles differ. Pure."""
