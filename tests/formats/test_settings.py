from usn.config.tasks import ImportSettings
from usn.datasets import RecordingsFileDataset


def test_a_study_has_the_imports_options(tmp_path):
    table = "é,key,step\n1,up,9\n,up,8\n3,down,7\n"
    (tmp_path / "mine.csv").write_text(table, encoding="cp1252")
    settings = ImportSettings(
        path="mine.csv",
        map={"observation": "*", "action": "key", "step": [], "ignore": "step"},
        action_names=["up", "down"],
        encoding="cp1252",
        split_at_missing=True,
        unordered=True,
    )
    found = RecordingsFileDataset(
        filepath=tmp_path / "mine.csv", load_args=settings.keywords()
    ).load()
    assert (found.observations.tolist(), found.actions.tolist()) == ([[1], [3]], [0, 1])
    assert not found.sequential


def test_renaming_a_folders_file_changes_its_version(tmp_path):
    (tmp_path / "run_1.csv").write_text("first")
    (tmp_path / "run_2.csv").write_text("second")
    dataset = RecordingsFileDataset(filepath=tmp_path)
    before = dataset.current_version()
    (tmp_path / "run_1.csv").rename(tmp_path / "run_10.csv")
    assert dataset.current_version() != before
