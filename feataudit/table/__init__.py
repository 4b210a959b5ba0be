"""A source's columns, each typed once; derived columns and segments. Knows no engine in particular."""
