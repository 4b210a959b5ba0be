import os
from collections.abc import Hashable
from typing import Annotated

from pydantic import Field

from feataudit.documents.fields import Address
from feataudit.sources import files
from feataudit.sources.local_files import find_local_files
from feataudit.sources.locations import Files, Home, Remote, Uri
from feataudit.sources.options import Source
from feataudit.sources.remote import delta
from feataudit.text.hiding import like


class PathSource(Source):
    """Files of Parquet, CSV, JSON Lines or workbooks, or a Delta table."""

    path: Address
    """A file, a glob or a folder: relative to the spec, or a URL such as s3://bucket/features."""
    version: Annotated[int, Field(ge=0)] | None = None
    """Of a Delta table. Default: the latest."""

    @property
    def has_header_line(self) -> bool:
        return files.format_of(self.path) in ("delimited", "workbook")

    def locate(self, home: Home) -> Files | Uri | Remote:
        whole = self._whole(home)
        if self.version is not None or os.path.isdir(os.path.join(whole, delta.LOG)):
            return delta.location(whole, self.version, self.label)
        return Uri(self.path) if "://" in self.path else find_local_files(self.path, home.folder)

    def identity(self, home: Home) -> Hashable:
        return self.model_copy(update={"path": self._whole(home), "where": None})

    def _whole(self, home: Home) -> str:
        return self.path if "://" in self.path else like(self.path, home.path(self.path))
