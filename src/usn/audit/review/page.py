"""The audit as one HTML page that needs no server and no network."""

import json
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined

from usn.audit.result import Audit
from usn.audit.review.clips import Clips
from usn.audit.review.overview import fault_map, listed_faults
from usn.audit.review.pictures import frames_within, videos_of
from usn.audit.review.tells import choose_states
from usn.audit.tables import source_episodes
from usn.runtime.csv_tables import as_text
from usn.runtime.files import PathLike

# Bokeh takes 1.4 MB more.
DATA_BYTES = 8_500_000
FRAMES_SHARE = 0.75
FRAMED_ROWS_OF_A_FAULT = 12
# A wider matrix does not fit on a page.
MOST_ACTIONS_SHOWN = 20
SCRIPTS: tuple[str, ...] = (
    "data",
    "decisions",
    "export",
    "list",
    "figures",
    "map",
    "panels",
    "plot",
)
SCRIPTS += ("pictures", "detail", "main")


def render_report(
    audit: Audit, source: PathLike | None = None, folder: PathLike | None = None
) -> str:
    """The review page, as self-contained HTML.

    Args:
        source: the LeRobot folder that was audited, whose videos the page then plays.
        folder: where the page will be saved. With it, the links to the videos are relative.
    """
    data, left_out = _contents(audit)
    if source is not None:
        episodes = {clip["episode"] for clip in data["clips"]}
        saved_in = None if folder is None else Path(folder)
        data["videos"] = videos_of(audit.relabelled, episodes, Path(source), saved_in)
    templates = Environment(
        loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["thousands"] = "{:,.0f}".format
    templates.filters["percent"] = "{:.1%}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    assets = files(__package__) / "assets"
    return templates.get_template("page.html.jinja").render(
        summary=audit.summary(),
        source=audit.relabelled.provenance.get("source"),
        data=data,
        left_out=left_out,
        confusion=_confusion(audit),
        style=(assets / "page.css").read_text("utf-8"),
        scripts=[(assets / f"{name}.js").read_text("utf-8") for name in SCRIPTS],
        bokeh=Resources("inline", components=["bokeh", "bokeh-api"]).js_raw,
    )


def _contents(audit: Audit) -> tuple[dict[str, Any], list[str]]:
    """What the page's scripts read, and clauses on what did not fit."""
    recorded, faults = audit.relabelled, listed_faults(audit)
    kinds = audit.faults["kind"].value_counts().index.tolist()
    columns, states = choose_states(audit)
    proposed = audit.proposed_rows.tolist()
    steps = recorded.steps
    data: dict[str, Any] = {
        "key": _digest(audit),
        "isContinuous": recorded.is_continuous,
        "names": list(recorded.label_names),
        "cells": _action_cells(recorded.label_names),
        "appliesUnlisted": audit.reliability != "poor",
        "channels": audit.summary().get("channels"),
        "states": states,
        "fps": recorded.fps,
        "kinds": kinds,
        "faults": json.loads(faults.to_json(orient="split", index=False)),
        "proposed": [[row, int(recorded.episodes[row]), int(steps[row])] for row in proposed],
        "map": fault_map(audit, kinds),
        "episodeCount": recorded.n_episodes,
    }
    clips = Clips(audit, columns)
    # In turns, so that neither list crowds the other out.
    turns = np.append(np.arange(len(faults)), 2 * np.arange(len(proposed)))
    wanted = np.append(faults["row"], proposed).astype(np.int64)[np.argsort(turns, kind="stable")]
    mentioned = np.unique(recorded.episodes[np.append(wanted, clips.starts[:5000])])
    ids = source_episodes(recorded)
    data["episodeIds"] = {int(e): str(ids[e]) for e in mentioned if str(ids[e]) != str(e)}

    budget = DATA_BYTES - len(json.dumps(data))
    if is_image := recorded.observation_space.is_image:
        rows = np.append(wanted, _changed_rows(audit, faults)).tolist()
        data["frames"] = frames_within(int(FRAMES_SHARE * budget), recorded, rows)
        budget -= len(json.dumps(data["frames"]))
    last_rows = faults["row"] + (faults["stop"] - faults["start"] - 1).fillna(0)
    data["clips"] = clips.within(budget, clips.holding([*wanted, *last_rows]))

    left_out = []
    if len(faults) < len(audit.faults):
        left_out.append(
            f"the {len(audit.faults) - len(faults):,} weakest faults, which stay as they are"
        )
    if unshown := len(recorded) - sum(clip["length"] for clip in data["clips"]):
        blind = ~np.isin(
            clips.starts[clips.holding(faults["row"])], [c["row"] for c in data["clips"]]
        )
        of_faults = f"{blind.sum():,} of the listed faults" if blind.any() else "no listed fault"
        left_out.append(
            f"the plots of {unshown:,} rows, where {of_faults} start{'s' * (not blind.any())}"
        )
    if is_image and len(data["frames"]) < len(recorded):
        left_out.append(
            f"all but {len(data['frames']):,} frames, which are those around the faults"
        )
    if not is_image and len(columns) < recorded.observation_size:
        left_out.append(
            f"{recorded.observation_size - len(columns):,} state columns that tell little"
        )
    return data, left_out


def _action_cells(names: tuple[str, ...]) -> list[str]:
    """How an exported table gives each label: by its number, unless a name could be read as one."""
    if pd.to_numeric(pd.Series(names), errors="coerce").isna().all():
        return [str(label) for label in range(len(names))]
    return ['"{}"'.format(cell.replace('"', '""')) for cell in as_text(pd.Series(names))]


def _changed_rows(audit: Audit, faults: pd.DataFrame) -> np.ndarray:
    if not len(audit.fixes):
        return np.empty(0, np.int64)
    firsts = audit.fixes.groupby("id").head(FRAMED_ROWS_OF_A_FAULT)
    fixes = faults[["id"]].merge(firsts, on="id")
    return audit.relabelled.first_rows[fixes["episode"]] + fixes["step"].to_numpy()


def _digest(audit: Audit) -> str:
    """The browser keeps decisions under it, so those of another audit never mix in."""
    digest = sha256(audit.relabelled.observations_digest().encode())
    for table in (audit.faults, audit.fixes):
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:20]


def _confusion(audit: Audit) -> dict[str, Any] | None:
    if audit.channels is not None or np.isnan(audit.estimated_noise_rate):
        return None
    totals = audit.confusion.sum(axis=1)
    occurring = np.union1d(audit.table["action"], audit.table["suggested_action"])
    shown = np.sort(occurring[np.argsort(-totals[occurring], kind="stable")[:MOST_ACTIONS_SHOWN]])
    shares = audit.confusion / np.maximum(totals, 1)[:, None]
    return {"shown": shown.tolist(), "totals": totals, "shares": shares}
