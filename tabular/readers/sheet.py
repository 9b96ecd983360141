"""A table of text as people save it: any usual separator, decimal commas, a title, blank rows."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from crl.core.errors import InputError
from tabular.arrays import require_all

SEPARATORS = ",;\t|"
TITLE_LINES = 50
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 are either a thousand or one


class Sheet:
    """The rows under the first line that `recognise` accepts as a header, which it gives the column names of.

    The columns in `words` hold text, and all others numbers.
    """

    def __init__(
        self, path: Path, recognise: Callable[[list[str]], list[str] | None], words: Collection[str]
    ) -> None:
        skipped, self.separator, names = _header(path, recognise)
        frame = _rows(path, skipped, self.separator, [name in words for name in names])
        self.lines = frame.index.to_numpy() + skipped + 1
        self.columns = {name: frame[place] for place, name in enumerate(names) if name}
        for place, name in enumerate([*names, ""]):
            if not name and place > 0:  # a first column without a name holds row numbers
                self.require(_blank(frame[place]), lambda row: "has more cells than the header has names")
        self.decimal_comma = self._decimal_comma([c for name, c in self.columns.items() if name not in words])

    def require(self, valid: np.ndarray, complaint: Callable[[int], str]) -> None:
        require_all(valid, lambda row: f"line {self.lines[row]} {complaint(row)}")

    def words(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's distinct texts, and each row's index into them."""
        codes, texts = pd.factorize(self.columns[name])
        words = np.array([unicodedata.normalize("NFC", text.strip()) for text in texts.tolist()], object)
        self.require(np.append(words != "", False)[codes], lambda row: f"has no {name}")
        return words, codes

    def numbers(self, name: str) -> np.ndarray:
        column = self.columns[name]
        self.require(~_blank(column), lambda row: f"has no {name}; write 0 if it is zero")
        values = column.to_numpy(float) if _is_numeric(column) else self._parsed(column)
        self.require(
            np.isfinite(values),
            lambda row: f"has {str(column.iloc[row])!r} for {name}, which is no finite number",
        )
        return values

    def is_prose(self, name: str) -> bool:
        """Whether a column has text but not one number, as a column of remarks does."""
        column = self.columns[name]
        return not _is_numeric(column) and bool(np.isnan(self._parsed(column.dropna())).all())

    def _parsed(self, column: pd.Series) -> np.ndarray:
        codes, texts = pd.factorize(column.astype(str))
        return np.array([_number(text, self.decimal_comma) for text in texts.tolist()])[codes]

    def _decimal_comma(self, columns: list[pd.Series]) -> bool:
        """Whether the numbers have decimal commas. Where a mark might group thousands instead, refuse."""
        texts = [column.dropna().astype(str) for column in columns if not _is_numeric(column)]
        cells = pd.concat([pd.Series(dtype=str), *texts]).drop_duplicates().str.strip()
        commas, points = (
            cells[[bool(re.search(rf"\d[{mark}]\d", c)) for c in cells.tolist()]] for mark in ",."
        )
        fractional = len(points) or any((c.dropna() % 1).any() for c in columns if c.dtype == float)
        marked = commas if len(commas) or self.separator != ";" else points
        if (len(commas) and fractional) or (len(marked) and all(re.fullmatch(THOUSANDS, c) for c in marked)):
            line = marked.index[0] - columns[0].index[0] + self.lines[0]
            raise InputError(
                f"line {line} has {marked.iloc[0]!r}, which is ambiguous here; "
                "use one decimal mark throughout, and no thousands separator"
            )
        return bool(len(commas))


def _header(path: Path, recognise: Callable[[list[str]], list[str] | None]) -> tuple[int, str, list[str]]:
    """The number of lines up to and including the header, the separator, and the column names."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(islice(iter(lambda: file.readline(100_000), ""), TITLE_LINES), 1):
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if names := recognise([cell.strip() for cell in cells]):
                    return number, separator, names
    raise InputError("no line is a header with the columns state, action, next_state and probability")


def _rows(path: Path, skipped: int, separator: str, is_word: list[bool]) -> pd.DataFrame:
    """The rows that are not blank, indexed by their distance from the header, with one spare column."""
    # Semicolons suggest decimal commas, so those files' numbers stay text until the marks have been seen.
    types = {place: str for place, word in enumerate(is_word) if word or separator == ";"}
    with path.open(encoding="utf-8-sig") as file:
        for _ in range(skipped):
            file.readline()
        try:
            frame = pd.read_csv(
                file, sep=separator, names=range(len(is_word) + 1), dtype=types, skipinitialspace=True,
                keep_default_na=False, na_values=[""], skip_blank_lines=False, low_memory=False,
            )  # fmt: skip
        except pd.errors.ParserError as error:
            found = re.search(r"Expected \d+ fields in line (\d+)", str(error))
            reason = found and f"line {int(found[1]) + skipped} has more cells than the header has names"
            raise InputError(reason or f"the table is malformed: {error}") from None
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        raise InputError(f"line {skipped + 1} has more cells than the header has names")
    blank = frame
    for place in reversed(frame.columns):
        blank = blank[_blank(blank[place])]
    frame = frame.drop(index=blank.index)
    if frame.empty:
        raise InputError("there are no rows under the header")
    return frame


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _blank(column: pd.Series) -> np.ndarray:
    if _is_numeric(column):
        return column.isna().to_numpy()
    codes, texts = pd.factorize(column)
    return np.array([not str(text).strip() for text in texts.tolist()] + [True])[codes]


def _number(text: str, decimal_comma: bool) -> float:
    """NaN if it is none. Percentages, fractions, true and false count."""
    text = text.strip().lower().replace("−", "-")
    text = text.replace(",", ".") if decimal_comma else text
    try:
        if text.endswith("%"):
            return float(text[:-1].strip() + "e-2")
        above, slash, below = text.partition("/")
        return float(above) / float(below) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        return {"true": 1.0, "false": 0.0}.get(text, np.nan)
