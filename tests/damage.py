"""What happens to files: a copy that stopped, a bad sector, a hand in an editor."""


def truncate(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])


def zero_the_middle(path):
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 64] = bytes(64)
    path.write_bytes(content)


def drop_the_last_line(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
