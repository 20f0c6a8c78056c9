"""The tables of docs/correlation.md and docs/compounding.md. Each returns a data frame of text."""

from functools import cache
from typing import Any

import pandas as pd

from scripts.claims import select, word_verdicts
from scripts.doc_tables import results
from usn.analysis.compounding.figures import drift_table
from usn.analysis.correlation.coefficients import PANEL, correlate
from usn.analysis.statistics import estimate
from usn.analysis.tables import format_column, format_estimate

NOISE, WEAKER = "state_dependent", "optimality"
# (the claim, model, axis, measure, against, the sign that the paper reports)
TREND_CLAIMS = [
    ("BC's loss rises with noise", "bc", NOISE, "loss", "level", 1),
    ("BC's ECE rises with its loss", "bc", NOISE, "ece", "loss", 1),
    ("BCQ's ECE falls as its loss rises", "bcq", NOISE, "ece", "loss", -1),
    *(
        (f"The {part}'s {measure} rises with {cause}", f"gail {part}", axis, measure, "level", 1)
        for cause, axis, part, measures in [
            ("noise", NOISE, "actor", ["loss", "ece", "max_ce"]),
            ("noise", NOISE, "discriminator", ["loss", "ece", "max_ce", "bald", "mc_dropout"]),
            ("weakness", WEAKER, "actor", ["loss", "ece", "max_ce", "entropy", "mc_dropout"]),
            ("weakness", WEAKER, "discriminator", ["loss", "ece", "bald", "nuq_epistemic"]),
        ]
        for measure in measures
    ),
]


@cache
def _coefficients() -> pd.DataFrame:
    claimed = sorted({measure for _, _, _, measure, _, _ in TREND_CLAIMS})
    table = correlate(results("correlation")[[*PANEL, "level", "seed", *claimed]])
    return table.assign(text=format_column(table, "pearson", 2))


def trend_verdicts() -> pd.DataFrame:
    cells, tests = [], []
    for text, *place, sign in TREND_CLAIMS:
        keys = dict(zip(["model", "axis", "measure", "against"], place, strict=True))
        for found in select(_coefficients(), keys).itertuples():
            cells.append({"claim": text, "task": found.task, "cell": found.text})
            tests.append((sign * found.pearson > 0, found.pearson_p_value))
    table = pd.DataFrame(cells)
    table["cell"] = "**" + pd.Series(word_verdicts(tests)) + "** " + table["cell"]
    return table.pivot_table("cell", "claim", "task", "first", "", sort=False).reset_index()


def detection() -> pd.DataFrame:
    """AUROC by score, then what USN's selection holds at the end of training."""
    keys = ["task", "rate", "seed"]
    final = (
        results("selection").drop_duplicates(keys, keep="last").drop(columns=["noise", "update"])
    )
    table = results("detection").drop(columns="noise").merge(final, on=keys)
    columns = {
        f"{task}, {rate:g}": cell.drop(columns=keys).apply(
            lambda v: format_estimate(*estimate(v), 2)
        )
        for (task, rate), cell in table.groupby(["task", "rate"], sort=False)
    }
    return pd.DataFrame(columns).rename_axis("score").reset_index()


def examples(**where: Any) -> pd.DataFrame:
    solved = select(results("compounding"), where)
    margins = 1.96 * solved["standard_error"]
    simulated = zip(solved["simulated_cost"], margins, strict=True)

    def numbers(column: str, decimals: int = 2) -> pd.Series:
        return solved[column].map(lambda value: "" if pd.isna(value) else f"{value:.{decimals}f}")

    return solved[["example", "policy"]].assign(
        **{
            "ε": numbers("expert_state_error", 4),
            "closed form": numbers("closed_form"),
            "exact": numbers("exact_cost"),
            "rollouts": [format_estimate(mean, mean - m, mean + m, 2) for mean, m in simulated],
            "bound": numbers("bound"),
        }
    )


def drift(**where: Any) -> pd.DataFrame:
    return drift_table(select(results("drift"), where))
