"""The walker's recording as a user's table, and annotators for it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.audit.walker import NAMES, walk

CLEAN = walk()
WORDS = np.array(NAMES, object)[CLEAN.actions]
HAS_NEXT = CLEAN.steps < 29


def table():
    columns = {"episode": 100 + CLEAN.episodes, "step": CLEAN.steps}
    return pd.DataFrame(columns | {f"obs_{at}": CLEAN.observations[:, at] for at in range(2)})


def chosen(share, seed=0):
    return np.random.default_rng(seed).random(len(CLEAN)) < share


def with_blanks(recorded, is_blank):
    blank = np.float32("nan") if recorded.is_continuous else -1
    return replace(
        recorded, actions=np.where(is_blank, blank, recorded.actions.T).T, has_blanks=True
    )


def opinions():
    """Ann errs on a tenth of the steps, and Cy on half. Bo labels half and confuses two."""
    others = (CLEAN.actions + np.random.default_rng(1).integers(1, 4, (2, len(CLEAN)))) % 4
    labels = {
        "ann": np.where(chosen(0.1, 2), others[0], CLEAN.actions),
        "bo": np.where(chosen(0.7, 3) & (CLEAN.actions == 1), 2, CLEAN.actions),
        "cy": np.where(chosen(0.5, 4), others[1], CLEAN.actions),
    }
    words = pd.DataFrame({name: np.array(NAMES, object)[own] for name, own in labels.items()})
    return words.assign(bo=words["bo"].where(chosen(0.5, 5)))


def as_rows():
    wide = table().join(opinions())
    return wide.melt(list(table()), var_name="who", value_name="action").dropna()
