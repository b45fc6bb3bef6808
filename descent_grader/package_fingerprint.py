"""Identify the installed version of the course by its content."""

import hashlib
from functools import cache

from descent_grader.paths import get_package_directories

_SUFFIXES = (".py", ".mo", ".csv")


@cache
def compute_package_fingerprint() -> str:
    """Return a hash of the code and data of all packages, independent of line endings."""
    digest = hashlib.sha256()
    for package_directory in get_package_directories():
        for directory, subdirectories, names in package_directory.walk():
            subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
            for name in sorted(name for name in names if name.endswith(_SUFFIXES)):
                digest.update((directory / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
