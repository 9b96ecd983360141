"""A CSV file that grows at each checkpoint."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from crl.core import archive


class Table:
    def __init__(self, path: Path) -> None:
        self.path, self.size, self.pending = path, 0, io.StringIO()
        self.writer = csv.writer(self.pending, lineterminator="\n")

    def add(self, header: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
        if not self.size and not self.pending.tell():
            self.writer.writerow(header)
        # NaN alone differs from itself, and an empty cell is how spreadsheets spell it.
        self.writer.writerows([cell if cell == cell else "" for cell in row] for row in rows)

    def flush(self) -> None:
        """Rows past `size` come from a run that died before its checkpoint, and are dropped."""
        content = (
            self.path.read_bytes()[: self.size] if self.size else b""
        ) + self.pending.getvalue().encode()
        if content:
            with archive.atomically(self.path) as file:
                file.write(content)
        self.size = len(content)
        self.pending.seek(0)
        self.pending.truncate()
