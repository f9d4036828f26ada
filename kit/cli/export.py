"""`kit export`: run the lessons, and have Sphinx and MyST-NB publish them as a static site."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import plotly.io
import plotly.offline
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from kit.cli import kernels, manifest
from kit.errors import ArgumentError, DataError, listing
from kit.writing import explaining

SITE = Path(__file__).with_name("site")  # Sphinx's settings, the front page and the style
MANIFEST = ".kit-export.json"
SECONDS_PER_CELL = 600
WIDGET = "application/vnd.jupyter.widget-view+json"
PLOTLY, PLOTLY_SCRIPT = "application/vnd.plotly.v1+json", "_static/plotly.js"


def export(folder: Path, lessons: Path) -> None:
    files = manifest.files_in(lessons)
    notebooks = [name for name in files if name.endswith(".ipynb") and "/" not in name]
    if not notebooks:
        raise ArgumentError(f"There is no notebook in {lessons}. Name a folder of lessons.")
    pages = [name.removesuffix(".ipynb") + ".html" for name in notebooks]
    if taken := {"index.html", "search.html"}.intersection(pages):
        raise ArgumentError(f"The site needs {listing(taken)} for itself. Rename that notebook.")
    with explaining("put the site in", folder):
        folder.mkdir(parents=True, exist_ok=True)
        _require_free(folder, ["index.html", *pages])  # now, as running the lessons takes minutes

    with TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "built")
        for name, file in (files | {"index.md": SITE / "index.md"}).items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, source / name)
        for name in notebooks:
            print(f"Running {name}", flush=True)
            _execute(source / name)
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--conf-dir", SITE, source, built]
        if subprocess.call(list(map(str, sphinx))):
            raise DataError("Sphinx could not build the site, and says why above.")
        if any(PLOTLY_SCRIPT.encode() in page.read_bytes() for page in built.glob("*.html")):
            (built / PLOTLY_SCRIPT).write_bytes(plotly.offline.get_plotlyjs().encode())
        with explaining("put the site in", folder):
            _deliver(built, folder)
    print(f"The site starts at {folder / 'index.html'}")


def _execute(file: Path) -> None:
    notebook = kernels.read(file)
    client = NotebookClient(
        notebook, kernels.manager(), timeout=SECONDS_PER_CELL, store_widget_state=False
    )
    try:
        client.execute(cwd=file.parent, cleanup_kc=True, stderr=subprocess.DEVNULL)
    except CellExecutionError as error:
        raise DataError(
            f"{file.name} raised {error.ename}: {error.evalue}. Open it, and Run All to see where."
        ) from None
    except (CellTimeoutError, DeadKernelError):
        raise DataError(
            f"A cell of {file.name} killed its kernel, or took over {SECONDS_PER_CELL} s. "
            "Open it, and Run All to see which."
        ) from None
    notebook.metadata.pop("widgets", None)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _progress_bar(output)]
        for output in cell.outputs:
            if "data" in output:
                output["data"] = _still(output["data"])
    nbformat.write(notebook, file)


def _progress_bar(output: dict[str, Any]) -> bool:
    """A bar goes back to the start of its line to draw itself, and at last to rub itself out."""
    return str(output.get("text", "")).startswith("\r") and "\n" not in output["text"]


def _still(forms: dict[str, Any]) -> dict[str, Any]:
    """An output's forms, for a page with no kernel."""
    if PLOTLY in forms:
        chart = plotly.io.to_html(forms[PLOTLY], include_plotlyjs=PLOTLY_SCRIPT, full_html=False)
        return {"text/html": chart}
    if forms.pop(WIDGET, None) and "text/html" in forms:
        return {"text/html": f'<div class="kit-still kit-canvas">{forms["text/html"]}</div>'}
    return forms


def _require_free(folder: Path, names: Iterable[str]) -> None:
    """A file may be replaced only if it is just as an earlier export left it."""
    ours = _untouched(folder)
    if theirs := [name for name in names if os.path.lexists(folder / name) and name not in ours]:
        raise ArgumentError(
            f"The site would replace {listing(theirs)} in {folder}, which `kit export` did not "
            "write or which you have changed since. Move that aside, or name another folder."
        )


def _untouched(folder: Path) -> dict[str, str]:
    noted = manifest.read(folder / MANIFEST)
    return {
        name: noted[name]
        for name in noted
        if (file := folder / name).resolve().is_relative_to(folder.resolve())
        and file.is_file()
        and manifest.digest(file) == noted[name]
    }


def _deliver(built: Path, folder: Path) -> None:
    """Replace the last export with this one, and leave every other file alone."""
    files = manifest.files_in(built)
    _require_free(folder, files)
    for name in _untouched(folder):
        (folder / name).unlink()
    manifest.record(
        folder / MANIFEST, {name: manifest.digest(file) for name, file in files.items()}
    )
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    (folder / ".nojekyll").touch()  # or GitHub Pages would leave out _static
