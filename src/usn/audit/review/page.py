"""The audit as one HTML page that needs no server and no network."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from usn.audit.result import Results
from usn.audit.review.contents import choose_contents
from usn.audit.review.pictures import videos_of
from usn.audit.sampling import commonest
from usn.runtime.files import PathLike

# They share one scope, and run in this order.
SCRIPTS = (
    *("data", "findings", "decisions", "plan", "export", "list"),
    *("figures", "map", "panels", "plot", "pictures", "video", "detail", "setting", "main"),
)


def render_report(
    audit: Results, source: PathLike | None = None, folder: PathLike | None = None
) -> str:
    """The review page, as self-contained HTML.

    Args:
        source: the LeRobot folder that was audited, whose videos the page then plays.
        folder: where the page will be saved. With it, the links to the videos are relative.
    """
    from bokeh.resources import Resources

    data, left_out = choose_contents(audit)
    if source is not None:
        episodes = {clip["episode"] for clip in data["clips"]}
        saved_in = None if folder is None else Path(folder)
        data["videos"] = videos_of(audit.relabelled, episodes, Path(source), saved_in)
    data["command"] = folder and _command(audit, Path(folder))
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


def _command(audit: Results, folder: Path) -> str:
    """As it is typed where the audit was run. `usn apply` finds an export in the folder itself."""
    paths = [Path(path) for path in (audit.origins[0].paths if audit.origins else [])]
    out = "repaired" if paths else "repaired.parquet"
    if len(paths) == 1:
        stem, dot, endings = (
            (paths[0].name, "", "") if paths[0].is_dir() else paths[0].name.partition(".")
        )
        out = f"{stem}_repaired{dot}{endings}"
    return shlex.join(
        ["usn", "apply", f"./{folder}" if str(folder)[0] == "-" else str(folder), f"--out={out}"]
    )


def _confusion(audit: Results) -> dict[str, Any] | None:
    if audit.channels is not None or np.isnan(audit.estimated_noise_rate):
        return None
    totals = audit.confusion.sum(axis=1)
    shown = np.sort(commonest(np.append(audit.recorded.actions, audit.relabelled.actions)))
    shares = audit.confusion / np.maximum(totals, 1)[:, None]
    return {"shown": shown.tolist(), "totals": totals, "shares": shares}
