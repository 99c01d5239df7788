"""Finding the numbers in a text file: the separator, the first row and the column names."""

import re
from collections import Counter
from dataclasses import dataclass

from fabkit.formats.text import SEPARATORS, decimal_mark, is_missing, is_number, split_cells

COMMENT_MARKS = ("#", "%", "!", "//", "```")
SAMPLE_LINES, SAMPLE_CHARACTERS = 24, 60_000
HEADER_REACH = 6
_UNIT = re.compile(
    r"[(\[].*[)\]]|[nµμumck]?m|in|inch|[nµμum]?[vwa]|dbm?|deg|°|rad|m?s|[kmgt]?hz|a\.?u\.?"
    r"|units?|-|",
    re.IGNORECASE,
)
_SPACED_NAME = re.compile(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]])?')
_NAME_WITH_UNIT = re.compile(r"[^\s,;][^()\[\]]{0,80}[(\[][^)\]]{0,20}[)\]]|\S+")
_CORNER = re.compile(r"[xy][^\\/]{0,8}[\\/]\s*[xy]", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None
    """None where the sampled numbers don't tell."""
    width: int
    text_columns: frozenset[int]
    """Labels, time stamps and the like."""
    blank_columns: frozenset[int]

    def holds_data(self, cells: list[str]) -> bool:
        """Whether a line is a row of the table, damaged or not, rather than a heading or a note."""
        skipped = self.text_columns | self.blank_columns
        wanted = self.width - len(skipped)
        numeric = [cell for column, cell in enumerate(cells) if column not in skipped]
        numbers = [is_number(cell) or (bool(cell) and is_missing(cell)) for cell in numeric]
        words = [cell for cell, ok in zip(numeric, numbers, strict=True) if cell and not ok]
        if cells and 0 in self.blank_columns and cells[0] and not is_number(cells[0]):
            return False
        if not words:
            return any(numbers) and not all(cell in ("", "-") for cell in numeric)
        if all(map(is_unit, cells)) or _CORNER.match(cells[0]):
            return False
        # Labels followed by numbers make a heading, such as "y\x, 0, 1, 2".
        labels_lead = numeric[: len(words)] == words and not re.search(r"\d|^#", " ".join(words))
        damaged = all(re.match(r"[-+(]?[.,]?\d", word) for word in words)
        return (
            not labels_lead and len(numeric) >= wanted and (damaged or sum(numbers) >= wanted / 2)
        )


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell))


def is_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(COMMENT_MARKS) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


def find_layout(lines: list[str]) -> Layout | None:
    """The layout that explains the most digits of lines spread over the file, the end first."""
    lines = [line for line in lines if not is_comment(line) and re.search(r"\d", line)]
    sample: list[str] = []
    size = 0
    for line in lines[:: -max(1, len(lines) // SAMPLE_LINES)]:
        if size < SAMPLE_CHARACTERS or len(sample) < 5:
            sample.append(line)
            size += len(line)
    best_digits, separator, rows = 0, "\t", [split_cells(line, "\t") for line in sample]
    for candidate in SEPARATORS:
        if not any(candidate in line for line in sample):
            continue
        split = [split_cells(line, candidate) for line in sample]
        numbers = "".join(cell for row in split if len(row) > 1 for cell in row if is_number(cell))
        digits = sum(map(str.isdigit, numbers))
        if digits > best_digits:
            best_digits, separator, rows = digits, candidate, split
    counted = [(sum(map(is_number, row)), row) for row in rows]
    most = max((count for count, _ in counted), default=0)
    if not most:
        return None
    rows = [row for count, row in counted if count > most / 2]
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length] * length, length))
    text_columns, blank_columns = set(), set()
    for column in range(width):
        cells = [row[column] if column < len(row) else "" for row in rows]
        words = sum(not is_missing(cell) and not is_number(cell) for cell in cells)
        if 2 * cells.count("") > len(cells) and words + cells.count("") == len(cells):
            blank_columns.add(column)
        elif 2 * words > len(cells):
            text_columns.add(column)
    decimal = decimal_mark([cell for row in rows for cell in row])
    return Layout(separator, decimal, width, frozenset(text_columns), frozenset(blank_columns))


def first_row(lines: list[str], layout: Layout) -> int | None:
    """Where the table starts. Stray numbers above its heading, or a line of sizes, don't count."""
    start, run = None, 0
    least = layout.width if layout.width <= 4 else layout.width // 2 + 1
    for index, line in enumerate(lines):
        cells = [] if is_comment(line) else split_cells(line, layout.separator)
        if not cells:
            continue
        count = len(cells) if layout.separator == " " else line.count(layout.separator) + 1
        if layout.holds_data(cells) and count >= least:
            start, run = index if start is None else start, run + 1
            if run == 3:
                break
        elif run and _heading_cells(line, layout) and not any(column_names(lines[:start], layout)):
            below = lines[index + 1 : index + HEADER_REACH]
            if any(layout.holds_data(split_cells(other, layout.separator)) for other in below):
                start, run = None, 0
    return start


def _heading_cells(line: str, layout: Layout) -> list[str] | None:
    """A heading need not share the rows' separator."""
    line = line.lstrip("#%!/ ") if is_comment(line) else line
    splits = [split_cells(line, mark) for mark in (layout.separator, *SEPARATORS) if mark != " "]
    splits.append([cell.strip('"') for cell in _SPACED_NAME.findall(line)])
    splits += [re.split(r"\s{2,}", line.strip()), _NAME_WITH_UNIT.findall(line[:2000])]
    for spare in (0, 1, 2):
        for cells in splits[: None if spare == 0 else -3]:
            if len(cells) == layout.width + spare:
                return cells
    short = splits[0]
    only_units = len(short) > 1 and all(map(is_unit, short))
    return short if only_units and "unit" not in short[0].lower() else None


def column_names(preamble: list[str], layout: Layout) -> list[str]:
    """Names from the nearest line above the table that has one for each column, with any units."""
    units: list[str] = []
    for line in preamble:
        if line.startswith("Y_Unit_Label"):  # LabVIEW
            units = ["", *split_cells(line, layout.separator)[1:]]
    for line in [line for line in reversed(preamble) if line.strip(' \t,;"')][:HEADER_REACH]:
        cells = _heading_cells(line, layout)
        if not cells or all(is_number(cell) or not cell.strip("-=_ ") for cell in cells):
            continue
        if all(map(is_unit, cells)) and not units:
            units = [cell.strip("()[]") for cell in cells]
            continue
        units += [""] * len(cells)
        pairs = zip(cells, units, strict=False)
        return [f"{cell} [{unit}]" if unit else cell for cell, unit in pairs]
    return [f"[{unit}]" if unit else "" for unit in units]
