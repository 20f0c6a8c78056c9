"""Keeping an SQLite tracking database usable. MLflow has no call for either job."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kedro.io.core import generate_timestamp

ARTIFACTS = "data/mlflow"
# Marks the runs and experiments of one project, on a store that others may use too.
OWNER = "usn.project"


def artifact_location(project: Path, study: str) -> str:
    return (project / ARTIFACTS / study).as_uri()


def is_damaged(database: Path) -> bool:
    try:
        with closing(_connect(database)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return True
        raise


def set_aside(database: Path) -> Path:
    """Rename the database, with the journals that SQLite would otherwise play into a new one."""
    kept = database.with_name(f"{database.name}.damaged-{generate_timestamp()}")
    for suffix in ("-journal", "-wal", "-shm", ""):
        if (file := Path(f"{database}{suffix}")).exists():
            file.rename(f"{kept}{suffix}")
    return kept


def point_artifacts_at(project: Path, database: Path) -> None:
    """MLflow stores absolute paths, which in a copied or moved project are the old folder's."""
    with closing(_connect(database)) as connection, connection:
        if not connection.execute("PRAGMA table_info(experiment_tags)").fetchall():
            return
        experiments = connection.execute(
            "SELECT experiment_id, artifact_location FROM experiments "
            "WHERE artifact_location GLOB ? "
            "AND experiment_id NOT IN (SELECT experiment_id FROM experiment_tags WHERE key = ?)",
            (f"file:*/{ARTIFACTS}/*", OWNER),
        )
        for experiment, old in experiments.fetchall():
            root, _, study = old.rpartition("/")
            new = f"{artifact_location(project, '')}/{study}"
            if root.endswith(ARTIFACTS) and new != old:
                for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
                    connection.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                        "WHERE experiment_id = ?",
                        (old, new, experiment),
                    )


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=20)
