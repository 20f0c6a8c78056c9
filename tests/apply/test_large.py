"""Long recordings pass through in blocks, with the results that one block gives."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.apply.audits import continuous_audit
from tests.apply.test_robots import COPIES, FAULTS, WRONG, lerobot_contents
from tests.formats.robots import EPISODES, STATES, arm, save_lerobot
from usn import UsnError, apply_audit
from usn.data.parquet import as_lists
from usn.demonstrations import import_demonstrations, read_demonstrations, write_demonstrations
from usn.formats import arrow_files, limits
from usn.runtime import blocks

BOTH = COPIES["both"][0]


def save_table(path="arm.parquet", **columns):
    own = {"episode": EPISODES, "obs": list(STATES), "action": list(WRONG), "reward": 0.0}
    pd.DataFrame(own | columns).to_parquet(path, row_group_size=4)
    return Path(path)


def save_own_file():
    read = import_demonstrations(save_table()).demonstrations
    ends = {"terminated": np.arange(15) == 5, "final_observations": {1: STATES[0], 2: STATES[1]}}
    write_demonstrations(replace(read, **ends), path := Path("own.parquet"))
    return path


def save_folder():
    return save_lerobot(arm(WRONG), "arm", "v3.0")


@pytest.mark.parametrize("save", [save_table, save_own_file, save_folder])
@pytest.mark.parametrize("n_values", [1, 16, 50])
def test_the_size_of_a_block_changes_nothing(save, n_values, monkeypatch):
    def results(out):
        recorded = continuous_audit(source, FAULTS)
        applied = apply_audit("audit", out + source.suffix, **BOTH)
        read = lerobot_contents if source.is_dir() else lambda own: pq.read_table(own).to_pylist()
        stored = read_demonstrations("audit/relabelled.parquet")
        return vars(recorded), vars(stored), read(applied.output), applied.record.read_text()

    source = save()
    whole = results("whole")
    monkeypatch.setattr(blocks, "VALUES_AT_ONCE", n_values)
    np.testing.assert_equal(results("blocks"), whole)


def test_row_groups_do_not_end_where_blocks_do(monkeypatch):
    monkeypatch.setattr(blocks, "VALUES_AT_ONCE", 1)
    continuous_audit(save_folder(), FAULTS)
    (file,) = apply_audit("audit", "fixed", **BOTH).output.glob("data/*/*")
    footer = pq.read_metadata(file)
    assert [footer.row_group(at).num_rows for at in range(footer.num_row_groups)] == [3, 4]


@pytest.mark.parametrize(("cell", "message"), [([1.5], "has length 1"), (None, "is missing")])
def test_an_odd_row_in_a_later_block_is_named(cell, message, monkeypatch):
    monkeypatch.setattr(blocks, "VALUES_AT_ONCE", 6)
    with pytest.raises(UsnError, match=f"'obs' at row 14 {message}"):
        import_demonstrations(save_table(obs=[*STATES[:-1].tolist(), cell]))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("action", lambda values: values * np.float32([1, -1])),
        ("obs", lambda values: values[::-1].copy()),
    ],
)
def test_a_copy_with_other_signs_or_another_order_is_not_kept(name, spoil, monkeypatch):
    def spoilt(table, edit):
        table = edited_table(table, edit)
        values = as_lists(spoil(np.stack(table[name].to_numpy()))).cast(table[name].type)
        return table.set_column(table.column_names.index(name), name, values)

    edited_table = arrow_files.edited_table
    monkeypatch.setattr(arrow_files, "edited_table", spoilt)
    continuous_audit(save_table(), FAULTS)
    with pytest.raises(UsnError, match=f"read with other {name}"):
        apply_audit("audit", "fixed.parquet")


def test_imported_arrays_can_be_written_and_are_not_the_callers():
    given = {"obs": STATES.copy(), "action": WRONG.copy()}
    for source in (given, pd.DataFrame({"obs": STATES[:, 0], "action": WRONG[:, 0]}), save_table()):
        read = import_demonstrations(source).demonstrations
        read.observations[:] = read.actions[:] = 0
    np.testing.assert_equal(given, {"obs": STATES, "action": WRONG})


def peak_of(work):
    """Of NumPy's and Python's memory."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("has_lists", [True, False])
def test_memory_is_a_small_multiple_of_the_numbers(has_lists, monkeypatch):
    monkeypatch.setattr(blocks, "VALUES_AT_ONCE", 2**16)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)  # Reading text reserves this much.
    numbers = np.random.default_rng(0).random((100_000, 21), np.float32)
    columns = {"episode": np.arange(len(numbers)) // 500}
    for name, own in [("obs", numbers[:, :14]), ("action", numbers[:, 14:])]:
        singles = {f"{name}_{at}": column for at, column in enumerate(own.T)}
        columns |= {name: as_lists(own)} if has_lists else singles
    pq.write_table(pa.table(columns), "arm.parquet")
    recorded = continuous_audit("arm.parquet", [("offset", True, {(7, 0): 0.5})])

    assert peak_of(lambda: apply_audit("audit", "fixed.parquet")) < 2.6 * numbers.nbytes
    for cheap in (recorded.steps_digest, lambda: recorded.take(slice(500, 1000))):
        assert peak_of(cheap) < 0.1 * numbers.nbytes
    assert peak_of(lambda: write_demonstrations(recorded, "own.parquet")) < 0.2 * numbers.nbytes
