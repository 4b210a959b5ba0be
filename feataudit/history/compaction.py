"""Returns the unused space of results.duckdb to the file system.

DuckDB reuses free blocks, but truncates a file only after its last used block. So a file that is mostly free blocks is
copied, with everything that a user added to it, and the copy takes its name.
"""

import shutil
from pathlib import Path

from feataudit import log
from feataudit.disk import temporary_beside
from feataudit.errors import FeatauditError
from feataudit.history.database import Database
from feataudit.sql.duckdb import DUCKDB

_MIN_FREE_BYTES = 4 << 20
_MIN_FREE_TO_USED_RATIO = 2  # A run rewrites each table's last row group, which can free as many blocks as are in use.


def compact_if_sparse(database: Database, path: Path) -> None:
    """Replace the file at `path`, which `database` has open for writing, if most of its blocks are free.

    The caller must close `database` next. A failure leaves the file as it is, and is no error: the run is stored.
    """
    try:
        database.query("CHECKPOINT store")
        if _is_sparse(database):
            _replace_with_copy(database, path.resolve())
    except (FeatauditError, OSError) as error:
        log.failure(error)


def _is_sparse(database: Database) -> bool:
    ((free_bytes, used_bytes),) = database.query(
        "SELECT free_blocks * block_size, used_blocks * block_size FROM pragma_database_size() "
        "WHERE database_name = 'store'"
    )
    return bool(free_bytes > max(_MIN_FREE_BYTES, _MIN_FREE_TO_USED_RATIO * used_bytes))


def _replace_with_copy(database: Database, path: Path) -> None:
    """The copy stays locked until the original is closed, so that no other writer uses the path in between."""
    ((storage_version,),) = database.query(
        "SELECT rtrim(tags['storage_version'], '+') FROM duckdb_databases() WHERE database_name = 'store'"
    )
    copy_path = temporary_beside(path)
    options = f"TYPE duckdb, STORAGE_VERSION {DUCKDB.text(storage_version)}"
    try:
        database.query(f"ATTACH {DUCKDB.text(str(copy_path))} AS compacted ({options})")
        shutil.copymode(path, copy_path)
        database.query("COPY FROM DATABASE store TO compacted; CHECKPOINT compacted")
        copy_path.replace(path)
        database.query("USE memory; DETACH store")
    finally:
        copy_path.unlink(missing_ok=True)
        Path(f"{copy_path}.wal").unlink(missing_ok=True)
