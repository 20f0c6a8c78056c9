import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from gymnasium.spaces import Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.toy import toy_demonstrations
from usn.demonstrations import Demonstrations, read_demonstrations, write_demonstrations
from usn.errors import UsnError
from usn.spaces import ActionSpace, ObservationSpace

# Written by the first release. Never regenerate it: it stands for the files that users have.
VERSION_1_FILE = Path(__file__).parent / "fixtures" / "format_version_1.parquet"


@st.composite
def demonstrations(draw):
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    n_rows, n_actions = sum(lengths), draw(st.integers(2, 5))
    finite = st.floats(width=32, allow_nan=False, allow_infinity=False)
    dtype, shape, elements = draw(
        st.sampled_from(
            [(np.float32, (1,), finite), (np.float32, (3,), finite), (np.uint8, (2, 3), None)]
        )
    )
    flags = np.zeros((n_rows, 2), dtype=bool)
    flags[np.cumsum(lengths) - 1] = draw(arrays(bool, (len(lengths), 2)))
    rewards = arrays(np.float64, n_rows, elements=finite | st.just(np.nan))
    return Demonstrations(
        observations=draw(arrays(dtype, (n_rows, *shape), elements=elements)),
        actions=draw(arrays(np.int64, n_rows, elements=st.integers(0, n_actions - 1))),
        episodes=np.repeat(np.arange(len(lengths)), lengths),
        terminated=flags[:, 0],
        truncated=flags[:, 1],
        n_actions=n_actions,
        rewards=draw(st.none() | rewards.filter(lambda values: not np.isnan(values).all())),
        final_observations=draw(
            st.dictionaries(
                st.integers(0, len(lengths) - 1), arrays(dtype, shape, elements=elements)
            )
        ),
        action_names=draw(st.none() | st.tuples(*[st.sampled_from(["a", "é", "<b>"])] * n_actions)),
        environment=draw(st.none() | st.just({"id": "CartPole-v1", "kwargs": {}})),
        provenance=draw(st.dictionaries(st.sampled_from(["source", "seed"]), st.integers())),
        sequential=draw(st.booleans()),
    )


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(demonstrations())
def test_writing_then_reading_changes_nothing(original):
    file = io.BytesIO()
    write_demonstrations(original, file)
    restored = read_demonstrations(file)
    np.testing.assert_equal(vars(restored), vars(original))
    assert restored.observations.dtype == original.observations.dtype


def test_a_version_1_file_still_opens():
    stored = read_demonstrations(VERSION_1_FILE)
    assert stored.observations.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert stored.actions.tolist() == [0, 2, 1]
    assert stored.episodes.tolist() == [0, 0, 1]
    assert stored.terminated.tolist() == [False, True, False]
    assert stored.final_observations[0].tolist() == [8, 9]
    assert stored.action_names == ("left", "stay", "right")
    np.testing.assert_equal(stored.rewards, [1, 0.5, np.nan])


def test_plain_pandas_reads_the_file(tmp_path):
    write_demonstrations(read_demonstrations(VERSION_1_FILE), tmp_path / "copy.parquet")
    table = pd.read_parquet(tmp_path / "copy.parquet")
    assert table["step"].tolist() == [0, 1, 0]
    assert table["observation"][2].tolist() == [4, 5]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    table = pq.read_table(VERSION_1_FILE)
    metadata = json.loads(table.schema.metadata[b"usn"]) | {"format_version": 99}
    pq.write_table(table.replace_schema_metadata({"usn": json.dumps(metadata)}), tmp_path / "new")
    with pytest.raises(UsnError, match=r"format version 99.*Upgrade"):
        read_demonstrations(tmp_path / "new")


def test_other_files_are_sent_to_the_importer(tmp_path):
    pd.DataFrame({"action": [0]}).to_parquet(tmp_path / "plain.parquet")
    (tmp_path / "table.csv").write_text("obs,action\n1,0\n")
    for name in ("plain.parquet", "table.csv"):
        with pytest.raises(UsnError, match="usn import"):
            read_demonstrations(tmp_path / name)


def test_damage_anywhere_in_the_file_is_refused_or_harmless(tmp_path):
    written, path = toy_demonstrations(3000), tmp_path / "demos.parquet"
    write_demonstrations(written, path)
    whole, refusals = path.read_bytes(), 0
    footer = range(len(whole) - 5000, len(whole) - 64, 61)
    for start in [*range(0, len(whole) - 5000, 499), *footer]:
        path.write_bytes(whole[:start] + bytes(64) + whole[start + 64 :])
        try:
            opened = read_demonstrations(path)
        except UsnError as error:
            assert "demos.parquet" in str(error)
            refusals += 1
            continue
        for column in ("observations", "actions", "episodes", "rewards", "terminated"):
            np.testing.assert_array_equal(getattr(opened, column), getattr(written, column))
    assert refusals > 100


@pytest.mark.parametrize("ids", [[1001, 1008], ["a.csv", "b.csv"]])
def test_spaces_and_the_sources_ids_are_stored(ids):
    written = replace(
        toy_demonstrations(40),
        observation_space=ObservationSpace.of_columns(["x", "y", "gear"], {"gear": ("lo", "hi")}),
        action_space=ActionSpace(Discrete(3, start=1), ("key",)),
        source_rows=np.arange(40)[::-1],
        source_episodes=np.array(ids),
    )
    write_demonstrations(written, "demos.parquet")
    opened = read_demonstrations("demos.parquet")
    assert opened.observation_space.feature_names == ("x", "y", "gear=lo", "gear=hi")
    assert (opened.action_values == written.actions + 1).all()
    assert opened.source_rows[0] == 39 and opened.source_episodes.tolist() == ids
