"""A hidden file in which a command notes the files that it has put in a folder."""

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


def recall(ledger: Path) -> dict[str, str]:
    """Each file's name and digest. A ledger that is missing or spoilt vouches for nothing."""
    try:
        return dict(json.loads(ledger.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def note(ledger: Path, digests: Mapping[str, str]) -> None:
    if digests != recall(ledger):
        write(ledger, json.dumps(digests, indent=1).encode(), overwrite=True)
