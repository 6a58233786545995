"""Tables in and out: as spreadsheets save them, and as TSV that spreadsheets open safely."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from eegloc.base.errors import InputError, listing, reading
from eegloc.base.storage import whole

MISSING = ("", "n/a", "na", "nan", "#n/a")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Row = dict[str, object]


@dataclass(frozen=True)
class Table:
    path: Path
    titles: dict[str, str]  # each column's title as typed
    rows: list[dict[str, str]]
    lines: list[int]
    delimiter: str = "\t"

    def texts(self, column: str) -> list[str]:
        return [row.get(column, "") for row in self.rows]

    def numbers(self, column: str) -> list[float]:
        """NaN where a cell is empty. A comma is a decimal sign, unless the column has points too."""
        texts = [text.replace("−", "-") for text in self.texts(column)]
        commas = not any("." in text for text in texts)
        self._check_no_thousands(column, texts, "," if commas else ".")
        numbers = []
        for line, text in zip(self.lines, texts):
            try:
                missing = text.lower() in MISSING
                numbers.append(math.nan if missing else float(text.replace(",", ".") if commas else text))
            except ValueError:
                raise InputError(
                    f"{self.path}, line {line}: '{text}' under {self.titles[column]} is not a plain number. "
                    "Write it like 1234.5, with no unit or thousands separator."
                ) from None
        return numbers

    def _check_no_thousands(self, column: str, texts: list[str], sign: str) -> None:
        """1,005 is a fraction only if the rest of its column, or the way that the table was saved, says so."""
        signed = [(line, text) for line, text in zip(self.lines, texts) if sign in text]
        if not signed or not all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text) for _, text in signed):
            return
        hundreds = any(re.fullmatch(r"-?\d{3}", text) for text in texts)
        if self.delimiter == ";":  # saved where the comma is the decimal sign, and the point groups thousands
            doubtful = hundreds
        else:
            whole = any(re.fullmatch(r"-?[1-9]\d*", text) for text in texts)
            doubtful = sign == "," and (whole or self.delimiter == "," or self.unit(column) not in ("", "s"))
        if doubtful:
            line, text = signed[0]
            raise InputError(
                f"{self.path}, line {line}: '{text}' under {self.titles[column]} may be {text.replace(sign, '')} "
                "or a fraction. Save the table without thousands separators, and with one more decimal."
            )

    def unit(self, column: str) -> str:
        """What the title has in brackets or after its first word, in lower case: `onset (ms)`, `onset_ms`."""
        title = self.titles[column].lower()
        match = re.search(r"[(\[]\s*(?:in )?(.*?)\.?\s*[)\]]|[\s_/-](ms|msec|s|sec|samples?|mm|cm|m)\s*$", title)
        return (match[1] or match[2] or "") if match else ""

    def scale(self, column: str, units: Mapping[str, float]) -> float:
        """The factor of the title's unit. A remark may follow it, as in `onset (s from the start)`."""
        unit = re.split(r"[\s,;]", self.unit(column))[0]
        if unit not in units:
            raise InputError(
                f"{self.path}: the unit of '{self.titles[column]}' is none of {listing(filter(None, units))}. "
                "Convert the column, or correct its title."
            )
        return units[unit]


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return io.StringIO(text.replace("\0", ""), newline=None).read()  # fixed-width exports pad with NUL


def table_text(path: Path) -> str:
    """A text file as it is; a workbook's first sheet as TSV."""
    if path.suffix.lower() not in WORKBOOKS:
        return read_text(path)
    from python_calamine import CalamineWorkbook

    with reading(path):
        rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python(skip_empty_area=False)
    text = io.StringIO()
    cells = ([f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue()


def split_lines(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Line numbers and stripped cells, without empty lines."""
    if delimiter == " ":
        text = re.sub(r"(?m)^[ \t]+", "", text).replace("\t", " ")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(number, cells) for number, cells in lines if any(cells)]


def column_of(title: str) -> str:
    """A title without its case, spacing or unit in brackets. A line of several titles is none of them."""
    bare = re.sub(r"\(\)[^\t;,|]*$", "", re.sub(r"\(.*?\)|\[.*?\]", "()", title, flags=re.DOTALL))
    return re.sub(r"[\s_-]+", "_", bare.strip(" #").lower())


def read_table(
    path: Path, needed: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]] | None = None
) -> Table:
    """`needed` gives the titles that each column may have, best first. The header is the first line that
    has them all. Other columns are kept under their titles in lower case."""
    text, columns = table_text(path), {**needed, **(optional or {})}
    for delimiter in "\t;,| ":
        lines = split_lines(text, delimiter)
        for at, (_, header) in enumerate(lines[:30]):
            keys = [column_of(title) for title in header]
            found = {key: next((t for t in titles if t in keys), None) for key, titles in columns.items()}
            if all(found[key] for key in needed):
                renamed = {title: key for key, title in found.items()}
                keys = [renamed.get(key, f"other_{key}" if key in columns else key) for key in keys]
                _check_no_row_is_lost(path, text, lines[at + 1 :], delimiter)
                return _table(path, keys, header, lines[at + 1 :], delimiter)
    wanted = "; ".join(" or ".join(titles[:3]) for titles in needed.values())
    raise InputError(f"{path} has no header line with these columns: {wanted}.")


def _check_no_row_is_lost(path: Path, text: str, lines: list[tuple[int, list[str]]], delimiter: str) -> None:
    if long := [cell.partition("\n")[0] for _, cells in lines for cell in cells if "\n" in cell]:
        try:
            list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(
                f"{path}: a quote before '{long[-1][:30]}' isn't closed, and hides later rows. Close or remove it."
            ) from None
    for number, cells in lines:
        if re.fullmatch(r"#\d+", cells[0]) and any(cells[1:]):
            raise InputError(
                f"{path}, line {number}: '{cells[0]}' may be a label or the start of a comment. "
                "Remove the #, or put a space after it to skip the line."
            )


def _table(path: Path, keys: list[str], header: list[str], lines: list[tuple[int, list[str]]], delimiter: str) -> Table:
    if twice := {title for key, title in zip(keys, header) if key and keys.count(key) > 1}:
        raise InputError(f"{path} has more than one column {listing(sorted(twice))}. Remove or rename one.")
    # A spreadsheet's error value, such as #REF!, is no comment.
    body = [
        (number, cells) for number, cells in lines if cells != header and not re.match(r"#(?![A-Z/0]+[!?]?$)", cells[0])
    ]
    for number, cells in body:
        if any(cells[len(keys) :]):
            raise InputError(
                f"{path}, line {number} has more cells than the header. "
                "Put quotes around a cell that holds the separator, or use decimal points."
            )
    rows = [{key: cell for key, cell in zip(keys, cells) if key} for _, cells in body]
    return Table(path, dict(zip(keys, header)), rows, [number for number, _ in body], delimiter)


def _cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run these as a formula. A signed number is only a number.
        return f"'{value}" if re.match(r"[=+\-@\t\r]", value) and not re.fullmatch(r"[+-][\d.]+", value) else value
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "n/a" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1e3 else f"{value:.3f}"
    return "n/a" if value is None else str(value)


def write_table(path: str | Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def read_results(path: str | Path) -> list[dict[str, str]]:
    """A table that `write_table` wrote, as text."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [{key: re.sub(r"^'(?=[=+\-@\t\r])", "", cell) for key, cell in row.items()} for row in rows]
