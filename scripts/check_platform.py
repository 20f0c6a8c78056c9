"""Stop `make` before it installs anything, where a dependency has no wheel.

It runs under whatever Python the user has, so it keeps to old syntax and the standard library.
"""

import platform
import sys

PYTHONS = ("3.11", "3.12", "3.13")
MACHINES = (("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64"), ("Windows", "AMD64"))
# The oldest that PyTorch has a wheel for.
OLDEST = {"Linux": ("glibc", "2.28"), "Darwin": ("macOS", "14")}


def numbers(version):
    return [int(part) for part in version.split(".") if part]


def refusal(python, system, machine, release):
    """Why usn cannot be installed here, or None if it can. `release` is glibc's or macOS's."""
    if (system, machine) not in MACHINES:
        return (
            f"usn cannot be installed on {system} {machine}, for which PyTorch and ale-py have no "
            "wheel. Use Linux on x86-64 or ARM, or a Mac with Apple silicon and an arm64 Python."
        )
    name, oldest = OLDEST.get(system, ("", ""))
    if numbers(release) < numbers(oldest):
        return f"usn needs {name} {oldest} or later, as PyTorch does. Use a newer system."
    if python not in PYTHONS:
        return (
            f"usn needs Python {PYTHONS[0]} to {PYTHONS[-1]}, and this is {python}. "
            f"Install one of those and name it: make PYTHON=python{PYTHONS[-1]} run"
        )
    return None


if __name__ == "__main__":
    version = ".".join(platform.python_version_tuple()[:2])
    libc, libc_version = platform.libc_ver()
    release = libc_version if libc == "glibc" else platform.mac_ver()[0]
    sys.exit(refusal(version, platform.system(), platform.machine(), release))
