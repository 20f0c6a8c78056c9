from dataclasses import replace
from typing import TYPE_CHECKING, Any

from usn.config.methods import MethodSettings
from usn.errors import UsnError
from usn.pipelines.labels import ARRAY_COLUMNS, check_labels_belong, kept_rows, logged_labels
from usn.runtime.checkpoints import current_checkpoint
from usn.runtime.versions import current_commit

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.learners.data import Member
    from usn.policies.policy import PolicyStack


def train(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    settings: MethodSettings,
    device: str,
    *,
    task: str,
    method: str,
    task_changes: dict[str, Any],
    held_out: bool = False,
) -> tuple["PolicyStack", "pd.DataFrame"]:
    """Train one policy for each row of labels; with `held_out`, not on all the episodes."""
    from usn.api.offline import holding_out, train_on_recordings

    check_labels_belong(labels, demonstrations)
    settings = settings.with_changes(task_changes)
    members = members_of(labels)
    if settings.oracle:
        members = [_on_right_labels(member, demonstrations) for member in members]
    trained = train_on_recordings(
        demonstrations,
        [holding_out(member, demonstrations) for member in members] if held_out else members,
        settings,
        device=device,
        checkpoint=current_checkpoint(),
        title=f"Training {len(labels)} x {method} on {task}",
    )
    identity = {"task": task, "method": method, "extra_information": settings.extra_information}
    scoring = {"held_out": True} if held_out else {}
    return place_in_study(trained.policies, labels, identity | scoring), trained.curves


def members_of(labels: "pd.DataFrame") -> list["Member"]:
    """All that a learner is told of each cell: its seed, its labels and the rows that are left."""
    from usn.learners.data import Member

    if "rows" in labels:
        return [Member(int(c.seed), logged_labels(c), sources=c.rows) for c in labels.itertuples()]
    return [
        Member(int(cell.seed), cell.labels, kept_rows(cell) if "kept" in labels else None)
        for cell in labels.itertuples()
    ]


def _on_right_labels(member: "Member", clean: "Demonstrations") -> "Member":
    rows = member.allowed_rows
    if not (is_right := member.actions[rows] == clean.actions[rows]).any():
        raise UsnError("no label is right at this noise rate, so an oracle has nothing to learn.")
    return replace(member, rows=rows[is_right])


def place_in_study(
    policies: "PolicyStack", labels: "pd.DataFrame", identity: dict[str, Any]
) -> "PolicyStack":
    """Only now, with training over, do the policies learn which noise they faced."""
    conditions = labels.drop(columns=[*ARRAY_COLUMNS, "recordings"], errors="ignore").to_dict(
        "records"
    )
    identity = identity | {"commit": current_commit()}
    members = zip(conditions, policies.description.members, strict=True)
    return policies.described(
        members=tuple(identity | condition | member for condition, member in members)
    )
