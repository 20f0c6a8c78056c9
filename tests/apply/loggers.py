"""Programs that each save a table of steps in one layout.

A repaired copy has to equal what the same program would have saved of the right steps.
"""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

from usn.demonstrations import import_demonstrations, write_demonstrations

LENGTHS = [4, 3, 5]
WRONG = np.array([0, 1, 2, 2, 1, 0, 0, 2, 1, 1, 0, 2])
RIGHT = np.array([2, 1, 2, 0, 1, 1, 0, 0, 1, 1, 0, 1])
NAMES = np.array(["brake", "gas", "turn, hard"], dtype=object)
LOGGERS = {}


def steps(actions):
    table = pd.DataFrame(
        {
            "obs_0": np.arange(12) / 8 + 0.0625,
            "obs_1": np.arange(12) / -4 - 1,
            "episode": np.repeat([1001, 1008, 1003], LENGTHS),
            "action": actions,
            "who": list("AAAABBBCCCCC"),
        }
    )
    by_episode = table.groupby("episode")
    return table.assign(step=by_episode.cumcount(), done=by_episode.cumcount(ascending=False) == 0)


def logger(name, **options):
    def register(save):
        LOGGERS[save.__name__] = name, save, options
        return save

    return register


def states(table, with_final=False):
    values = table[["obs_0", "obs_1"]].to_numpy(np.float32)
    return np.vstack([values, values[-1] + 0.5]) if with_final else values


def episodes(table):
    return [episode for _, episode in table.groupby("episode", sort=False)]


def one_hot(table):
    return np.eye(3, dtype=np.uint8)[table["action"]]


def named(table):
    return table.assign(action=NAMES[table["action"]])


@logger("log.csv")
def plain_text(table, path):
    table.to_csv(path, index=False)


@logger("log.csv", encoding="cp1252")
def spreadsheet_text(table, path):
    table = table.assign(action=table["action"] * 1.0, who='Zoë; said\r\n"no"')
    text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    path.write_bytes(f"Flüge;;;;;;\r\n\r\n{text};;;;;;\r\n".encode("cp1252"))


@logger("log.tsv", encoding="utf-16")
def big_endian_text(table, path):
    text = named(table).to_csv(sep="\t", index=False, lineterminator="\r")
    path.write_bytes(f"\ufeff{text}".encode("utf-16-be"))


@logger("log.csv.gz")
def quoted_and_compressed(table, path):
    text = named(table).assign(who="a,b\nc").iloc[:, ::-1].to_csv(index=False, quoting=1)
    path.write_bytes(gzip.compress(text.encode("utf-8-sig")))


@logger("log.txt", mapping={"observation": ["0-1"], "action": ["3"], "episode": ["2"]})
def padded_with_spaces(table, path):
    np.savetxt(path, table.iloc[:, :4], fmt=["%9.4f", "%9.4f", "%6d", "%.3e"])


@logger("log.csv")
def shuffled_rows(table, path):
    table.sort_values(["step", "who"], ascending=[False, False]).iloc[::-1].to_csv(path)


@logger("log.csv")
def printed_vectors(table, path):
    table.assign(action=[repr(row) for row in one_hot(table).astype("f4")]).to_csv(path)


@logger("log.csv")
def one_hot_columns(table, path):
    flags = pd.DataFrame(np.where(one_hot(table), "TRUE", "FALSE"), table.index)
    table.drop(columns="action").join(flags.add_prefix("action_")).to_csv(path)


@logger("log.csv", action_names=["5", "-1", "0.5"])
def own_numbers(table, path):
    table.assign(action=np.array([5, -1, 0.5])[table["action"]]).to_csv(path)


@logger("log.csv", actions="discrete")
def buttons(table, path):
    pressed = {"action_left": table["action"] // 2, "action_jump": table["action"] % 2}
    table.drop(columns="action").assign(**pressed).to_csv(path)


@logger("log.csv")
def final_rows(table, path):
    parts = [pd.concat([e, e[-1:].assign(action=None, step=9)]) for e in episodes(table)]
    pd.concat(parts).drop(columns=["episode", "step", "done"]).assign(
        episode=lambda rows: rows["who"]
    ).to_csv(path)


@logger("log.csv", split_at_missing=True)
def skipped_rows(table, path):
    parts = [pd.concat([e[:1].assign(obs_0=None, action=2), e]) for e in episodes(table)]
    pd.concat(parts).drop(columns="step").to_csv(path)


@logger("log.xlsx")
def workbook(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["flights"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Steps", startrow=2, startcol=1, index=False)
        book.sheets["Steps"]["B1"] = "Tuesday"


@logger("log.xlsx")
def workbook_of_names(table, path):
    table.assign(action=np.array(["a & b", "b", "c<d"])[table["action"]]).to_excel(path)


@logger("log.parquet")
def parquet(table, path):
    table = named(table).astype({"action": pd.CategoricalDtype(NAMES)})
    table.assign(at=pd.Timestamp("2026-03-01 10:00:00.123456789", tz="UTC")).set_index(
        "who"
    ).to_parquet(path, compression="zstd", row_group_size=5)


@logger("log.parquet")
def parquet_of_records(table, path):
    columns = {
        "obs": states(table).tolist(),
        "action": pa.StructArray.from_arrays(
            [pa.array(column) for column in one_hot(table).T], ["a", "b", "c"]
        ),
        "done": table["done"].to_numpy(),
    }
    pq.write_table(pa.table(columns, metadata={"rig": "7"}), path)


@logger("log.feather")
def feather(table, path):
    vectors = pa.FixedSizeListArray.from_arrays(one_hot(table).ravel(), 3)
    columns = pa.Table.from_pandas(table.drop(columns="action"), preserve_index=False)
    pa.feather.write_feather(columns.append_column("action", vectors), path, chunksize=5)


def batches(table):
    """As RLlib cuts them: across episodes."""
    return [
        {
            "type": "SampleBatch",
            "eps_id": rows["episode"].tolist(),
            "obs": states(rows).tolist(),
            "actions": rows["action"].tolist(),
            "infos": [{"who": who} for who in rows["who"]],
        }
        for _, rows in table.groupby(table.index // 5)
    ]


@logger("log.parquet")
def parquet_batches(table, path):
    pq.write_table(pa.Table.from_pylist(batches(table)), path)


@logger("output.json")
def rllib(table, path):
    path.write_text("".join(f"{json.dumps(batch)}\n" for batch in batches(table)))


@logger("output.json", mapping={"action": ["policy_batches.red.actions"]})
def rllib_policies(table, path):
    other = batches(steps(WRONG))[0]
    lines = [{"policy_batches": {"blue": other, "red": batch}} for batch in batches(table)]
    lines += [{"policy_batches": {"blue": other}}] * (3 - len(lines))
    path.write_text("\n".join(map(json.dumps, lines)))


@logger("log.jsonl")
def json_lines(table, path):
    named(table).to_json(path, orient="records", lines=True)


@logger("log.json")
def json_list(table, path):
    table.assign(action=one_hot(table).astype(bool).tolist()).to_json(
        path, orient="records", indent=2
    )


@logger("log.json")
def json_columns(table, path):
    table.to_json(path)


@logger("log.json")
def json_pairs(table, path):
    pairs = [[states(e, True).tolist(), e[["action"]].values.tolist()] for e in episodes(table)]
    path.write_text("\n".join(map(json.dumps, pairs)))


@logger("log.json", mapping={"observation": ["steps.obs"], "action": ["steps.key"]})
def json_nested_steps(table, path):
    def record(rows):
        pairs = zip(states(rows).tolist(), rows["action"], strict=True)
        return {"pilot": rows["who"].iloc[0], "steps": [{"obs": s, "key": a} for s, a in pairs]}

    path.write_text(json.dumps([record(rows) for rows in episodes(table)], indent=1))


@logger("log.json")
def json_with_cut_points(table, path):
    ends = (np.flatnonzero(table["done"]) + 1).tolist()
    arrays = {"obs": states(table).tolist(), "actions": table["action"].tolist()}
    path.write_text(json.dumps(arrays | {"episode_ends": ends}))


@logger("log.npz")
def stable_baselines(table, path):
    np.savez_compressed(
        path,
        obs=states(table),
        actions=table[["action"]].to_numpy(np.int8),
        episode_starts=table["step"] == 0,
        episode_returns=[rows["obs_0"].sum() for rows in episodes(table)],
        action_names=NAMES.astype(str),
        settings=np.array({"pickled": True}),
    )


@logger("log.npz")
def imitation_archive(table, path):
    np.savez(
        path,
        obs=np.vstack([states(rows, True) for rows in episodes(table)]),
        acts=table["action"],
        terminal=[True] * len(episodes(table)),
        indices=np.flatnonzero(table["step"] == 0)[1:],
    )


@logger("log.npz")
def last_rows_and_names(table, path):
    actions = NAMES[table["action"]].astype("S12")
    np.savez(path, obs=states(table), actions=actions, episode_ends=np.flatnonzero(table["done"]))


def padded(table, columns, fill):
    rows = [rows[columns].to_numpy(float) for rows in episodes(table)]
    return np.array([np.pad(r, [(0, 5 - len(r)), (0, 0)], constant_values=fill) for r in rows])


@logger("log.npz")
def stacked_episodes(table, path):
    lengths = [len(rows) for rows in episodes(table)]
    actions = padded(table, ["action"], 7)[..., 0]
    np.savez(path, obs=padded(table, ["obs_0", "obs_1"], 0), actions=actions, lengths=lengths)


@logger("log.npy")
def stacked_tables(table, path):
    np.save(path, padded(table, ["obs_0", "obs_1", "action"], np.nan))


@logger("log.npy", mapping={"observation": ["0-1"], "action": ["3"], "episode": ["2"]})
def matrix(table, path):
    np.save(path, table.iloc[:, :4].to_numpy(np.float32))


@logger("log.npy")
def record_array(table, path):
    np.save(path, table.drop(columns="who").to_records(index=False))


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.attrs["rig"] = "seven"
        for name, values in arrays.items():
            packing = {"compression": "gzip"} if np.ndim(values) else {}
            file.create_dataset(name, data=values, **packing).attrs["unit"] = np.int8(3)


@logger("log.h5")
def flat_hdf5(table, path):
    arrays = {"observations": states(table), "actions": one_hot(table), "version": "1.0"}
    save_hdf5(path, arrays | {"episode_terminals": table["done"] * 1.0, "infos/t": table["step"]})


@logger("log.h5")
def hdf5_groups(table, path):
    arrays = {}
    for rows in episodes(table):
        group = f"data/demo_{rows.index[0]}"
        arrays[f"{group}/obs"] = states(rows)
        arrays[f"{group}/actions"] = NAMES[rows["action"]].astype(h5py.string_dtype())
    save_hdf5(path, arrays)


@logger("log.h5")
def d3rlpy(table, path):
    arrays = {"columns": ["observations", "actions", "terminated"]}
    for number, rows in enumerate(episodes(table)):
        arrays[f"observations_{number}"] = states(rows)
        arrays[f"actions_{number}"] = rows[["action"]].to_numpy(np.float32)
        arrays[f"terminated_{number}"] = len(rows) > 4
    save_hdf5(path, arrays | {"num_episodes": len(episodes(table))})


def minari_metadata(table, folder):
    folder.mkdir(parents=True)
    space = json.dumps({"type": "Discrete", "start": 1, "n": 3})
    totals = {"total_episodes": len(episodes(table)), "total_steps": len(table)}
    (folder / "metadata.json").write_text(json.dumps(totals | {"action_space": space}))


@logger("flights-v0")
def minari_hdf5(table, path):
    minari_metadata(table, path / "data")
    with h5py.File(path / "data/main_data.hdf5", "w") as file:
        for number, rows in enumerate(episodes(table)):
            group = file.create_group(f"episode_{number}")
            group.attrs["id"] = number
            group["observations"], group["actions"] = states(rows, True), rows["action"] + 1


@logger("flights-v0")
def minari_arrow(table, path):
    minari_metadata(table, path / "data")
    for number, rows in enumerate(episodes(table)):
        (folder := path / "data" / str(number)).mkdir()
        (folder / "metadata.json").write_text(json.dumps({"id": number, "total_steps": len(rows)}))
        columns = {"observations": states(rows, True).tolist(), "actions": [*rows["action"] + 1, 0]}
        pa.feather.write_feather(pa.table(columns), folder / "part-0.arrow")


@logger("rollouts")
def imitation_folder(table, path):
    path.mkdir()
    records = pa.Table.from_pylist(
        [
            {"obs": states(rows, True).tolist(), "acts": rows["action"].tolist(), "terminal": True}
            for rows in episodes(table)
        ]
    )
    with pa.ipc.new_stream(path / "data-00000-of-00001.arrow", records.schema) as writer:
        writer.write_table(records)
    (path / "state.json").write_text("{}")


@logger("runs")
def file_per_episode(table, path):
    path.mkdir()
    (path / "README.md").write_text("Tuesday")
    for rows in episodes(table):
        rows = rows.drop(columns="episode").rename(columns=str.title if len(rows) > 4 else str)
        rows.to_csv(path / f"run_{rows.index[0] * 2}.csv")


@logger("runs")
def folder_per_episode(table, path):
    for rows in episodes(table):
        (folder := path / f"demo{rows.index[0]}").mkdir(parents=True)
        np.save(folder / "obs.npy", states(rows, True))
        np.save(folder / "actions.npy", rows["action"])
        (folder / "video.mp4").write_text("frames")


@logger("runs")
def files_for_each_field(table, path):
    path.mkdir()
    for rows in episodes(table):
        np.savetxt(path / f"obs_{rows.index[0]}.csv", states(rows, True))
        (path / f"actions_{rows.index[0]}.csv").write_text(
            "".join(f"{action}\n" for action in rows["action"])
        )


@logger("run")
def two_files(table, path):
    path.mkdir()
    table.drop(columns="action").to_parquet(path / "sensors.parquet", index=False)
    (path / "actions.json").write_text(json.dumps(table["action"].tolist()))


@logger("demos.parquet")
def demonstration_file(table, path):
    recorded = import_demonstrations(table, n_actions=3).demonstrations
    write_demonstrations(replace(recorded, source_rows=None, provenance={}), path)


@logger("demos")
def demonstration_files(table, path):
    for rows in episodes(table):
        demonstration_file(rows, path / f"{rows.index[0]}.parquet")


def contents(path):
    """Everything that a reader could tell apart, and for text, every byte."""
    path = Path(path)
    if path.is_dir():
        return {file.name: contents(file) for file in path.iterdir()}
    if path.suffix in (".npz", ".npy"):
        found = np.load(path, allow_pickle=True)
        arrays = found.items() if path.suffix == ".npz" else [("", found)]
        return [(name, array.dtype, str(array.tolist())) for name, array in arrays]
    if path.suffix in (".h5", ".hdf5"):
        return _hdf5_contents(path)
    if path.suffix == ".xlsx":
        return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    if path.suffix in (".parquet", ".feather", ".arrow"):
        return _table_contents(path)
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def _hdf5_contents(path):
    def describe(item):
        attributes = {key: repr(value) for key, value in item.attrs.items()}
        if isinstance(item, h5py.Group):
            return attributes, {name: describe(member) for name, member in item.items()}
        return attributes, item.dtype, item.compression, np.asarray(item[()]).tolist()

    with h5py.File(path) as file:
        return describe(file)


def _table_contents(path):
    kind = path.read_bytes()[:4]
    if kind == b"PAR1":
        table, kind = pq.read_table(path), pq.read_metadata(path).row_group(0).column(0).compression
    else:
        table = (pa.ipc.open_file if kind == b"ARRO" else pa.ipc.open_stream)(path).read_all()
    metadata = table.schema.metadata or {}
    if b"usn" in metadata:
        metadata = json.loads(metadata[b"usn"]) | {"provenance": None}
    return kind, str(table.schema.remove_metadata()), metadata, table.to_pylist()
