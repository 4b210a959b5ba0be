"""Bounds on what a spec may ask for, well above real use. docs/safety.md lists them."""

SPEC_BYTES = 1_000_000
BASELINE_BYTES = 64_000_000
EXTENDED_FILES = 100
YAML_DEPTH = 32
YAML_ALIASED_VALUES = 200_000
COLUMNS = 10_000
SEGMENTS = 1_000
FINDINGS_SHOWN = 500  # per check, in JUnit; results.duckdb holds them all
QUERY_CHARACTERS = 10_000_000  # in the `sql` of an audit's results of one status
PAIRS_WORDED = 5_000  # per check and state; the others are stored as columns
SMALL_FAMILY = 12  # features; beside thousands of pairs, all of such a family are still worded
SEGMENT_LINKS_WORDED = 50_000  # per way of segmenting
FEATURES_SHOWN = 2_000  # per audit, in the report
ENTRIES_SHOWN = 2_000  # in the report's lists of one kind, such as partners
CHARTS = 200  # columns per audit
FAILING_ROWS = 100_000  # per check, with --store-failures
MIN_ROWS_PER_VALUE = 10  # for a file to hold a value of the data, or a mean
MODEL_ROWS = 20_000
KENDALL_ROWS_ON_SPARK = 5_000_000
LOCK_WAIT_SECONDS = 10.0
SILENCE_SECONDS = 60.0
QUERY_SECONDS = 600.0  # for a database's first rows
MAX_CATEGORY_DISTINCT_RATE = 0.9  # text with a higher ratio of distinct values to rows is free text
