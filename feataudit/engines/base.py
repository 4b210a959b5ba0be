"""What an engine provides: a `Connection`, each source on it as a `Dataset`, and `Scores` to correlate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from feataudit import limits
from feataudit.engines.cache import Cache
from feataudit.errors import EngineError, FeatauditError
from feataudit.settings import Settings
from feataudit.sources.arrow import Meaning
from feataudit.sources.lines import Lines
from feataudit.sources.options import Request
from feataudit.sources.versions import Versions
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame, Origin, Term
from feataudit.stats import Array
from feataudit.stats.buckets import Table
from feataudit.stats.ranks import Knots
from feataudit.stats.screen import Moments
from feataudit.text.words import quoted

Kind = Literal["float", "integer", "boolean", "text", "date", "other"]
"""`integer` stands for every exact number: it has no NaN or infinity."""


class Field(NamedTuple):
    name: str
    kind: Kind
    sql: str
    narrow: bool = False
    """An integer that should be widened before anyone computes with it, or a 32-bit float."""
    zoned: bool = False
    meaning: Meaning = Meaning()
    unread: bool = False
    """It stayed on its server, and no query may use it."""


class Vetted(NamedTuple):
    """What the parse of a spec's own SQL shows."""

    names: frozenset[str]
    """Folded: those that may be columns."""
    windowed: bool
    zoned: bool = False
    """Whether its value may depend on the session's time zone."""
    edited: str | None = None
    """What to run in its place, where the engine would not give it the documented meaning."""


class Guard(Protocol):
    def vet_expression(self, sql: str) -> Vetted:
        """Refuse all but one repeatable expression over a row."""

    def vet_query(self, sql: str) -> Vetted:
        """Refuse all but one SELECT that reads `data` alone."""


class Summary(NamedTuple):
    """One column's finite values; for ranked scores, `mean` and `deviation` are of the ranks."""

    n: int
    infinite: int
    mean: float
    deviation: float
    """Exactly 0 for a constant."""
    whole: bool
    span: float
    """From the lowest value to the highest."""
    checksum: int


PAIR = np.dtype([("r", float), ("n", int), ("deviations", float, 2), ("p", float)])
"""Two columns on the rows that they share. `r` means nothing if a deviation is 0, and `p` is for a method to add."""


class Grouped(NamedTuple):
    """Two columns within each value of a text."""

    labels: list[str]
    pairs: Array
    """A `PAIR` for each."""


class Ties(NamedTuple):
    distinct: int
    """The different values."""
    pairs: float
    """The pairs of rows that are equal."""


class Repeats(NamedTuple):
    n: int
    """The rows that have a value."""
    repeated: int
    """The values that occur more than once."""


class Commonest(NamedTuple):
    n: int
    """The rows that have a value."""
    rows: dict[str, int]
    """Of the commonest values."""


class Explained(NamedTuple):
    """A number within the groups of a category, on the rows that they share."""

    n: int
    groups: int
    share: float | None
    """Of the variance that lies between the groups. None for a constant."""
    reciprocal_sums: tuple[float, float] = (0.0, 0.0)
    """Σ 1/size and Σ 1/size² over the groups."""
    power_sums: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Σ z³, Σ z⁴ and Σ z⁶, where z is the centred number, scaled so that Σ z² is 1."""


class Crosstab(NamedTuple):
    """Two categories on the rows that they share. Each pair of figures is the first's, then the second's."""

    n: int
    levels: tuple[int, int]
    phi_squared: float
    alike: tuple[float, float]
    """The chance that two rows have the same level."""
    alike_given_other: tuple[float, float]
    """That chance, where the second row is drawn from the first's level of the other category."""
    reciprocal_sums: tuple[float, float] = (0.0, 0.0)
    """Σ 1/size over the levels."""
    reciprocal_square_sums: tuple[float, float] = (0.0, 0.0)
    """Σ 1/size² over the levels."""


class Coded(NamedTuple):
    """A text as numbers: 0 where it is missing, then each of `labels`, and one more for all other values."""

    text: Term
    labels: tuple[str, ...]


class Response(NamedTuple):
    """The target: as classes, as a number, or as both. With no classes, every row that has it is in class 1."""

    classes: Coded | None
    number: Term | None

    @property
    def width(self) -> int:
        return 2 + len(self.classes.labels if self.classes else ())


Slab = Callable[[int, int], Array]
"""Reads rows start to stop of a stored array."""
Kernel = Callable[[Array, Array], Array]
"""Takes some rows, as a matrix with a row for each term and NaN where it is missing, and as their coded classes.
It gives a flat array of sums over them. On Spark it travels by value, so it may use NumPy and `stats` alone."""


class Scores(ABC):
    """A frame's numeric terms, as values or as average ranks. Each term is read once."""

    has_sample = False
    """On a cluster, rows stay there."""
    room = math.inf
    """The bytes that work in this process may take at a time."""

    def __init__(self, dataset: Dataset, frame: Frame, rows: int, ranked: bool) -> None:
        self.dataset, self.frame, self.rows, self.ranked = dataset, frame, rows, ranked

    def keep(self, flat: Array) -> Slab:
        """Hold an array, if need be on disk."""
        return lambda start, stop: flat[start:stop]

    @abstractmethod
    def summaries(self, terms: Sequence[Term]) -> list[Summary]: ...

    @abstractmethod
    def ties(self, terms: Sequence[Term]) -> list[Ties]: ...

    @abstractmethod
    def knots(self, numbers: Sequence[Term]) -> Iterable[Knots]:
        """Each one's finite values at `knot_places`; or its point masses, and its other values at those places."""

    @abstractmethod
    def levels(self, texts: Sequence[Term], most: int) -> list[Commonest]:
        """Among equally common values, the first in sorted order count."""

    @abstractmethod
    def sample_levels(self, texts: Sequence[Term], sample_size: int) -> list[dict[str, int]]:
        """Return for each text the row counts of the `sample_size` levels with the lowest `hash_levels`."""

    @abstractmethod
    def distinct_rows(self, numbers: Sequence[Term], texts: Sequence[Term]) -> int:
        """In these columns. Two missing values are equal."""

    @abstractmethod
    def moments(self, terms: Sequence[Term], rough: bool) -> Moments:
        """Of the terms standardised by their summaries. `rough` allows float32, for `ROUGH_ROWS` at a time."""

    def rank_buckets(self, terms: Sequence[Term], buckets: int) -> Array | None:
        """By term, other term and range of the first's ranks: the rows that have both. Only a speed-up."""
        return None

    def repeats(self, numbers: Sequence[Term]) -> Sequence[Repeats | None]:
        """Exact, with infinities as values. Only a speed-up: None leaves a term to SQL."""
        return [None] * len(numbers)

    @abstractmethod
    def correlate(self, terms: Sequence[Term], sides: Array) -> Array:
        """A `PAIR` for each two places among the terms, by a SQL aggregate. Ranks are taken anew on the shared rows."""

    @abstractmethod
    def correlate_by(self, terms: Sequence[Term], other: Term, key: Term) -> list[Grouped]:
        """As `correlate`, within each value of the text `key`."""

    @abstractmethod
    def values(self, a: Term, b: Term, key: Term | None, most: int | None = None) -> dict[str, tuple[Array, Array]]:
        """The shared rows' scores by `key`, or under '' without one; only groups of `most` rows or fewer."""

    @abstractmethod
    def explained(self, pairs: Sequence[tuple[Term, Term]]) -> list[Explained]:
        """For each (number, category)."""

    @abstractmethod
    def crosstabs(self, pairs: Sequence[tuple[Term, Term]]) -> list[Crosstab]: ...

    @abstractmethod
    def tables(self, features: Sequence[Term | Coded], target: Response, buckets: int) -> Iterator[Table]:
        """For ranked scores. A number goes by so many buckets of its ranks, and a text by its codes."""

    @abstractmethod
    def summed(self, terms: Sequence[Term], classes: Coded | None, kernel: Kernel, ranked: bool, rows: int) -> Array:
        """Over the terms' values or ranks: in every row, or in a fixed random choice of at least so many."""

    def sample(self, columns: Sequence[Term | Coded], rows: int) -> Array:
        """A row for each, of its values with NaN for missing or its codes, in a fixed random choice of the rows."""
        raise NotImplementedError

    @abstractmethod
    def quantiles(self, term: Term, levels: Sequence[float]) -> list[float]:
        """Exact and interpolated; none where the term has no value."""

    @abstractmethod
    def grids(self, pairs: Sequence[tuple[Term, Term]], cells: int) -> list[Array]:
        """For each pair, the rows in each cell of a square grid over the two ranges."""


class Dataset(ABC):
    """An open source. `names` is known at once; rows are read by `load`."""

    dialect: Dialect
    guard: Guard
    names: list[str]
    unnamed: Sequence[str] = ()
    """The names made up for blank cells of a header."""
    relation: str
    origin = Origin()
    columns_at_once = limits.COLUMNS
    """The most that one query of counts should read."""
    hides_overflow = False
    """Whether a number too large for its type wraps round or is missing, with no error."""
    threads: int
    """For work done in this process."""

    def __init__(self, request: Request, settings: Settings) -> None:
        self.request, self.settings = request, settings
        self.decimal_marks: set[str] = set()
        """The marks that cells have shown beyond doubt."""
        self.semicolons = False
        self.delimited = False
        """Whether it is CSV or a sheet, where spaces around a cell and rows that are no data are common."""
        self.lines: Lines | None = None
        """For text files that this process can open."""
        self.versions = Versions()
        self.cache = Cache()
        """Of work done once for all the audits of this source."""

    def row(self, sql: str) -> tuple[Any, ...]:
        """The first row of a query, which is run only once."""
        return self.cache.call(self.query, sql)[0]

    def count(self, frame: Frame) -> int:
        return int(self.row(f"SELECT count(*) FROM ({frame.select()})")[0])

    def vet_regex(self, pattern: str) -> None:
        try:
            self.row(f"SELECT {self.dialect.matches(self.dialect.text('a'), pattern)}")
        except EngineError as error:
            remedy = "Check its brackets, and in YAML put single quotes around it."
            raise FeatauditError(f"{quoted(pattern)} is no regular expression here ({error}). {remedy}") from error

    def texts_at_once(self, frame: Frame) -> int:
        """The most columns whose cells one query should stack."""
        return 500

    def row_hashes(self, frame: Frame, terms: Sequence[Term]) -> str:
        """A SELECT of `k`, a hash of these terms in each row. Every dataset of the connection hashes alike."""
        return frame.select(k=frame.hash_of(terms))

    @abstractmethod
    def load(self) -> list[Field]: ...

    @abstractmethod
    def query(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def overflows(self, sql: str) -> bool:
        """Whether the query, run strictly, stops at a number that is too large for its type."""

    @abstractmethod
    def kind_of(self, select: str) -> tuple[Kind, Callable[[str], str]]:
        """The kind of a one-column SELECT, and the cast that gives an expression that kind."""

    @abstractmethod
    def keep(self, select: str) -> str:
        """Store a query's rows, as a relation that every dataset of the connection can read."""

    @abstractmethod
    def scores(self, frame: Frame, rows: int, ranked: bool) -> Scores: ...


Connection = Callable[[Request], Dataset]
"""Opens a source, and reads its header alone. All that it opens share its threads and its memory."""
