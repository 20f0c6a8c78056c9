"""The tables of the Atari games."""

import pandas as pd

from scripts.atari_claims import GAMES, OFFLINE_GAMES, TABLE_1
from scripts.claims import select
from scripts.doc_tables import CELL, PAPER, results, share_cell, summary, with_paper
from usn.analysis.aggregates import aggregate
from usn.analysis.statistics import estimate
from usn.analysis.tables import format_column, format_estimate

ENDS = ["random", "expert"]


def table_1(study: str) -> pd.DataFrame:
    """Each method's return beside the paper's, and two measures across the games."""
    paper = select(PAPER, {"table": 1})
    ours = summary(study).merge(paper, on=CELL)
    cells = ours.assign(cell=with_paper(ours)).pivot(index="method", columns="task", values="cell")
    table = cells.loc[paper["method"].unique(), TABLE_1["task"]].set_axis(OFFLINE_GAMES, axis=1)
    across = aggregate(results(study).merge(paper[CELL]), ["bcq_gce"])
    across = across.assign(cell=format_column(across, "value", 2))
    across = across.pivot(index="method", columns="measure", values="cell")
    titles = {"iqm": "IQM", "probability_of_improvement": "P(beats bcq_gce)"}
    return table.join(across.rename(columns=titles)).fillna("").reset_index()


def cloning(study: str, methods: list[str]) -> pd.DataFrame:
    """For each game: the ends of its scale, and normalised returns on clean and noisy labels."""
    rows = []
    for game, task in GAMES.items():
        runs = select(results(study), {"task": task, "noise": "state_dependent"})
        clean, noisy = select(runs, {"method": "bc", "rate": 0}), select(runs, {"rate": 0.45})
        row = {"game": game}
        row |= {end: format_estimate(*estimate(clean[f"{end}_return"])) for end in ENDS}
        scored = {"bc, clean": clean} | {own: select(noisy, {"method": own}) for own in methods}
        for name, own in scored.items():
            row[name] = format_estimate(*estimate(own["normalised_return"]), 2)
        rows.append(row | {"wrong after repair": share_cell(noisy["repaired_rate"].dropna(), 2)})
    return pd.DataFrame(rows)
