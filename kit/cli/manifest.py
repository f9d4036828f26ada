"""A manifest: a hidden file with the checksum of each file that a command has put in a folder.

It lets the command tell its own files from those that the user has written or changed.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from kit.writing import write


def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def files_in(folder: Path) -> dict[str, Path]:
    """The files in and below a folder by their relative names, without hidden ones and caches."""
    found = {path.relative_to(folder): path for path in sorted(folder.rglob("*"))}
    return {
        name.as_posix(): path
        for name, path in found.items()
        if path.is_file() and not any(part.startswith((".", "__")) for part in name.parts)
    }


def read(manifest: Path) -> dict[str, str]:
    """Each file's name and digest. A manifest that is missing or spoilt vouches for nothing."""
    try:
        return dict(json.loads(manifest.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def record(manifest: Path, digests: Mapping[str, str]) -> None:
    if digests != read(manifest):
        write(manifest, json.dumps(digests, indent=1).encode(), overwrite=True)
