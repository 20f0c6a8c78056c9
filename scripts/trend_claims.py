"""The paper's claims on loss and uncertainty, each as the sign of a correlation."""

from functools import cache

import pandas as pd

from scripts.claims import select, word_verdicts
from scripts.doc_tables import results
from usn.analysis.correlation.coefficients import PANEL, correlate
from usn.analysis.tables import format_column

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
            cells.append({"claim": f"{text} ({found.task})", "estimate": found.text})
            tests.append((sign * found.pearson > 0, found.pearson_p_value))
    return pd.DataFrame(cells).assign(verdict=word_verdicts(tests))
