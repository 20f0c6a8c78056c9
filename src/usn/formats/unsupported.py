"""Files that usn knows and does not read, and what to do with each."""

from pathlib import Path

from usn.errors import UsnError
from usn.formats.files import files_under, start_of, suffix_of
from usn.formats.source import CODECS, PICKLE_CURE

_BINARY = (".npz", ".npy", ".parquet", ".h5", ".hdf5", ".xlsx")
RLDS = (
    "it is an RLDS data set, in TensorFlow's records. Load it with "
    "tensorflow_datasets.builder_from_directory, and save each step's episode, state and action as "
    "a Parquet table; or convert it to a LeRobot folder."
)
ROS = (
    "it is a ROS bag, whose topics each have their own clock. Read the state's and the command's "
    "topics, as with the rosbags package, resample them to one rate, and save a row for each step "
    "as Parquet or CSV; or convert it to a LeRobot folder."
)
UMI = (
    "it is a UMI data set, which has no 'action' array: the next pose is the action, so there is "
    "no command to check. To clone it, save a table whose action is the next row's pose and "
    "gripper width."
)


def refuse_robot_logs(path: Path) -> None:
    """Of a file, or of a folder in which nothing else can be read."""
    for file in files_under(path):
        if ".tfrecord" in file.name.lower():
            raise UsnError(RLDS)
        if suffix_of(file) in (".bag", ".db3", ".mcap"):
            raise UsnError(ROS)


def refuse_binary(path: Path) -> None:
    """Of a file that no binary format has claimed, before it is tried as text."""
    refuse_robot_logs(path)
    start, suffix = start_of(path), suffix_of(path)
    if start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05") or suffix in (
        ".pkl",
        ".pickle",
    ):
        raise UsnError(f"it is a pickle. {PICKLE_CURE}")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UsnError("it is an old or encrypted workbook. Save it as .xlsx, with no password.")
    is_packed_binary = start.startswith(tuple(CODECS)) and suffix in (*_BINARY, ".tar")
    if is_packed_binary or start.startswith(b"\xfd7zXZ") or suffix == ".tgz":
        raise UsnError("it is compressed. Unpack it and import what it holds.")
    if start and suffix in _BINARY:
        raise UsnError(f"it does not start as a {path.suffix} file does. Copy or save it again.")
