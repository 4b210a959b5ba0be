"""Seeded feature tables: normal, skewed, counts, rounded prices and float32, with some near-copies."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

FOLDER = Path(__file__).parent / "data"
_CHUNK_VALUES = 50_000_000
_FORMS = [
    lambda z: z,
    np.exp,
    lambda z: np.floor(np.exp(1.5 + 0.5 * z)).astype(np.int64),
    lambda z: np.round(np.exp(4 + z), 2),
    lambda z: z.astype(np.float32),
]


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    """Features; the target `y` comes on top."""
    missing: float = 0.0
    missing_every: int = 2
    """Every this many columns have the gaps."""
    kind: str = "mixed"
    """Or `redundant` (all near-copies), `ties` (five values a column), `categories` (every fifth is text), `text` (all
    are), `codes` (those levels as numbers), `one-hot` (each five are the indicators of a category)."""

    def wider(self) -> Shape:
        """As many cells, in a quarter more columns."""
        return replace(self, rows=self.rows * 4 // 5, columns=self.columns * 5 // 4)

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.columns:,}"

    def path(self, seed: int, suffix: str = "parquet") -> Path:
        """Written on first use."""
        gaps = f"-{self.missing}of{self.missing_every}" if self.missing else ""
        path = FOLDER / f"{self.rows}x{self.columns}-{self.kind}{gaps}-seed{seed}.{suffix}"
        if not path.exists():
            FOLDER.mkdir(exist_ok=True)
            self._write(path.with_name(f"unfinished.{suffix}"), seed).rename(path)
        return path

    def _write(self, path: Path, seed: int) -> Path:
        random, step = np.random.default_rng(seed), _CHUNK_VALUES // self.columns
        chunks = (self._chunk(random, min(step, self.rows - start)) for start in range(0, self.rows, step))
        first = next(chunks)
        if path.suffix in (".parquet", ".csv"):
            writer = pyarrow.parquet.ParquetWriter if path.suffix == ".parquet" else pyarrow.csv.CSVWriter
            with writer(path, first.schema) as file:
                file.write_table(first)
                for chunk in chunks:
                    file.write_table(chunk)
        elif path.suffix == ".jsonl":
            first.to_pandas().to_json(path, orient="records", lines=True)
        elif path.suffix == ".xlsx":
            first.to_pandas().to_excel(path, index=False)
        else:
            european = {"sep": ";", "decimal": ","} if path.suffix == ".txt" else {}
            first.to_pandas().to_csv(path, index=False, **european)
        return path

    def _chunk(self, random: np.random.Generator, rows: int) -> pa.Table:
        y = previous = random.standard_normal(rows)
        columns = {"y": pa.array(y)}
        for j in range(self.columns):
            z = random.standard_normal(rows)
            if self.kind == "redundant":
                z = y + 0.1 * z
            elif j % 11 == 10:
                z = previous + 0.2 * z
            elif j % 3 == 0:
                z = 0.9 * z + 0.4 * y
            previous, values = z, _FORMS[j % 5](z) if self.kind in ("mixed", "categories") else z
            if self.kind == "ties":
                values = np.digitize(z, [-1.2, -0.4, 0.4, 1.2])
            elif self.kind in ("text", "codes") or (self.kind == "categories" and j % 5 == 0):
                values = np.digitize(z, np.linspace(-2, 2, 21))
                values = values if self.kind == "codes" else np.array([f"level {i}" for i in range(22)])[values]
            elif self.kind == "one-hot":
                if j % 5 == 0:
                    level = np.digitize(z, [-1.2, -0.4, 0.4, 1.2])
                values = (level == j % 5).astype(np.int8)
            gaps = random.random(rows) < self.missing if self.missing and j % self.missing_every == 0 else None
            columns[f"x{j}"] = pa.array(values, mask=gaps)
        return pa.table(columns)
