"""The audit as one HTML page that needs no other file."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from usn.audit.result import Audit

LISTED_ROWS = 25
LISTED_FAULTS = 20
LISTED_EPISODES = 10
# A wider matrix does not fit on a page.
MOST_ACTIONS_SHOWN = 20


def render_report(audit: Audit) -> str:
    """Self-contained HTML that leads with what to re-check."""
    table = audit.table
    episodes = table.groupby("episode")["flagged"].agg(steps="size", flagged="sum", share="mean")
    episodes["source_episode"] = (
        table.groupby("episode").first().get("source_episode", episodes.index)
    )
    worst = episodes[episodes["flagged"] > 0].nlargest(LISTED_EPISODES, ["share", "flagged"])
    totals = audit.confusion.sum(axis=1)
    by_row = table if audit.channels is None else table[:0]
    occurring = np.union1d(by_row["action"], by_row["suggested_action"]).astype(np.int64)
    shown = np.sort(occurring[np.argsort(-totals[occurring], kind="stable")[:MOST_ACTIONS_SHOWN]])
    templates = Environment(
        loader=PackageLoader("usn.audit", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["thousands"] = "{:,.0f}".format
    templates.filters["percent"] = "{:.1%}".format
    return templates.get_template("report.html.jinja").render(
        summary=audit.summary(),
        source=audit.relabelled.provenance.get("source"),
        names=audit.relabelled.label_names,
        rows=by_row[by_row["flagged"]].nlargest(LISTED_ROWS, "suspicion").to_dict("records"),
        faults=audit.main_faults(LISTED_FAULTS).to_dict("records"),
        episodes=worst.reset_index().to_dict("records"),
        shown=shown.tolist(),
        totals=totals,
        shares=audit.confusion / np.maximum(totals, 1)[:, None],
        n_proposed=len(audit.proposed_rows),
    )
