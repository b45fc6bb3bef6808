"""Small real tables. Each loader returns a fresh `Table`, with its credit and licence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course_lib.language import _

__all__ = ["Table", "co2", "longley", "penguins"]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of equal length, with no missing values: `table["year"]` is an array."""

    columns: dict[str, NDArray[Any]]
    credit: str
    licence: str

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            message = _("There is no column {name}. The columns are: {names}.")
            raise KeyError(message.format(name=name, names=", ".join(self.columns)))
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __repr__(self) -> str:
        shape = _("{rows} rows of {names}").format(rows=len(self), names=", ".join(self.columns))
        return f"{shape}\n{self.credit}\n{self.licence}"


def penguins() -> Table:
    """342 penguins measured near Palmer Station, Antarctica, from 2007 to 2009.

    species, island, bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g.
    """
    return _load_table("penguins.csv")


def co2() -> Table:
    """2,225 weekly means of carbon dioxide in the air at Mauna Loa, Hawaii, from 1958 to 2001.

    year (with its fraction), co2_ppm.
    """
    return _load_table("co2.csv")


def longley() -> Table:
    """16 years of the United States economy, whose columns are nearly dependent.

    employed (the usual target), gnp_deflator, gnp, unemployed, armed_forces, population, year.
    """
    return _load_table("longley.csv")


def _load_table(file_name: str) -> Table:
    """A file starts with comment lines such as "# Credit: ...", and then its header."""
    lines = Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines()
    metadata = dict(line[2:].split(": ", 1) for line in lines if line.startswith("# "))
    names, *rows = (line.split(",") for line in lines[len(metadata) :])
    columns = {
        name: np.array(values, dtype=str if values[0].isalpha() else float)
        for name, values in zip(names, zip(*rows, strict=True), strict=True)
    }
    return Table(columns, metadata["Credit"], metadata["Licence"])
