"""A claim is a measure of a study's results, and the side of an edge on which it should lie."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from usn.analysis.statistics import (
    FAILS_BELOW,
    SIGNIFICANCE,
    Estimate,
    by_unit,
    estimate,
    holm,
    p_value,
)

# "Comparable" means within this much: about a tenth of the gap from random to expert.
MARGINS = {"mean_return": 50, "normalised_return": 0.1}
Selection = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """That `first` scores more than `second`, or about as much, among the rows in `where`."""

    text: str
    where: Selection
    first: Selection
    second: Selection
    comparable: bool = False
    score: str = "mean_return"

    def differences(self, results: pd.DataFrame) -> pd.Series:
        """One for each expert, or for each seed where there is only one expert."""
        first, second = (
            by_unit(select(results, self.where | side), self.score)
            for side in (self.first, self.second)
        )
        return (first - second).dropna()

    def difference(self, results: pd.DataFrame) -> Estimate:
        return estimate(self.differences(results))

    def test(self, results: pd.DataFrame) -> tuple[bool, float]:
        """Whether the mean is on the claim's side of the edge, and the p-value of that."""
        differences, margin = self.differences(results), MARGINS[self.score]
        if not self.comparable:
            return differences.mean() > 0, p_value(differences)
        edge = margin if differences.mean() > 0 else -margin
        return abs(differences.mean()) < margin, p_value(differences - edge)

    def verdict(self, results: pd.DataFrame) -> str:
        return verdicts_on([self], results)[0]


@dataclass(frozen=True)
class Fails(Claim):
    """That `first` scores nearer to random play than to the expert. Its measure is that score."""

    score: str = "normalised_return"

    def differences(self, results: pd.DataFrame) -> pd.Series:
        return by_unit(select(results, self.where | self.first), self.score)

    def test(self, results: pd.DataFrame) -> tuple[bool, float]:
        shortfalls = FAILS_BELOW - self.differences(results)
        return shortfalls.mean() > 0, p_value(shortfalls)


@dataclass(frozen=True)
class Gains(Claim):
    """That `first` returns more than `second` by a share of its return, on average over tasks."""

    percent: float = 0

    def differences(self, results: pd.DataFrame) -> pd.Series:
        rows = select(results, self.where)
        rivals = select(rows, self.second).groupby("task")[self.score].mean()
        scaled = 100 * rows[self.score] / rows["task"].map(rivals)
        return super().differences(rows.assign(**{self.score: scaled}))

    def test(self, results: pd.DataFrame) -> tuple[bool, float]:
        excesses = self.differences(results) - self.percent
        return excesses.mean() > 0, p_value(excesses)


def verdicts_on(claims: list[Claim], results: pd.DataFrame) -> list[str]:
    return word_verdicts([claim.test(results) for claim in claims])


def word_verdicts(tests: list[tuple[bool, float]]) -> list[str]:
    """With Holm's correction for their number."""
    sides, p_values = zip(*tests, strict=True)
    return [
        ("holds" if is_for else "does not hold") if adjusted < SIGNIFICANCE else "within noise"
        for is_for, adjusted in zip(sides, holm(pd.Series(p_values)), strict=True)
    ]


def select(table: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    for column, wanted in selection.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if missing := set(values) - set(table[column]):
            raise KeyError(f"no rows have {column} {missing} among {selection}")
        table = table[table[column].isin(values)]
    return table


def beats(text: str, first: Any, second: Any, comparable: bool = False, **where: Any) -> Claim:
    return Claim(text, where, {"method": first}, {"method": second}, comparable)
