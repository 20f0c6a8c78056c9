from typing import TYPE_CHECKING, Any

from usn.config.grids import in_words, nested
from usn.config.methods import MethodSettings
from usn.pipelines.evaluation.nodes import evaluate

if TYPE_CHECKING:
    import pandas as pd


def score_candidates(**arguments: Any) -> list["pd.DataFrame"]:
    """The evaluation, as a node of this stage."""
    return evaluate(**arguments)


def rank_candidates(
    *scores: "pd.DataFrame", candidates: dict[str, tuple[str, dict[str, Any]]]
) -> "pd.DataFrame":
    """Each candidate's mean score on each task. One that ever diverged ranks below the others."""
    import pandas as pd

    from usn.analysis.statistics import estimate_columns, headline_score

    rows = []
    for (task, method), own in pd.concat(scores).groupby(["task", "method"], sort=False):
        base, changes = candidates[method]
        row = {"task": task, "method": method, "base_method": base, "setting": in_words(changes)}
        by_seed = own.groupby("seed")[headline_score(own)].mean()
        diverged = own["status"].eq("diverged").sum()
        rows.append(row | {"diverged": diverged} | estimate_columns("score", by_seed))
    table = pd.DataFrame(rows)
    ranked = table.sort_values(["diverged", "score"], ascending=[True, False], kind="stable")
    return table.assign(chosen=~ranked.duplicated(["task", "base_method"]))


def choose_settings(
    settings: MethodSettings,
    tuning: "pd.DataFrame",
    *,
    task: str,
    candidates: dict[str, dict[str, Any]],
) -> MethodSettings:
    """A method with the changes of the candidate that the tuning chose on this task."""
    own = tuning[tuning["task"].eq(task) & tuning["method"].isin(list(candidates))]
    return settings.with_changes(nested(candidates[own.loc[own["chosen"], "method"].item()]))
