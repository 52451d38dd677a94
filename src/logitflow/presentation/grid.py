"""A table as it is printed, in any format."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Grid:
    caption: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    words: int = 1  # the leading columns, which hold words; the rest hold numbers
    rule_before: int | None = None  # a row that starts a second part
    indented: frozenset[int] = frozenset()
    measures: list[str] = field(default_factory=list)  # a second line for each heading

    def grouped(self) -> "Grid":
        """With the first column blank where it repeats the row above."""
        firsts = [None, *(row[0] for row in self.rows)]
        rows = [
            ["" if row[0] == above else row[0], *row[1:]]
            for row, above in zip(self.rows, firsts, strict=False)
        ]
        return replace(self, rows=rows)
