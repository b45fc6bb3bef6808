"""`descent learn`: copy the lessons for a student and open them in JupyterLab."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

lazy import nbformat
lazy from jupyterlab.labapp import LabApp
lazy from nbformat.sign import NotebookNotary

from descent_grader import paths
from descent_grader.catalog import load_catalog
from descent_grader.cli.browser import has_display
from descent_grader.errors import UserError
from descent_grader.filesystem import write_atomically
from descent_grader.lab_settings import (
    INSTRUCTOR_EXTENSIONS,
    build_page_config,
    build_setting_overrides,
)

# In the output directory: the digests of the copied files, and the JupyterLab settings.
STATE_DIRECTORY = ".descent-learn"


def open_lessons(
    output_directory: Path,
    lang: str | None,
    solutions: bool,
    port: int | None,
    no_browser: bool,
    copy_only: bool,
) -> None:
    if solutions and not load_catalog().has_sources:
        raise UserError("The worked solutions are not in the installed package; use a checkout.")
    if output_directory.exists() and not output_directory.is_dir():
        raise UserError(f"{output_directory} is a file. Specify a directory for the lessons.")
    language_path = output_directory / STATE_DIRECTORY / "language.json"
    lang = (
        lang or _read_json(language_path).get("lang") or _detect_language(output_directory) or "en"
    )
    language_path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(language_path, json.dumps({"lang": lang}).encode())
    # All languages use the same file names, so a second language needs a subdirectory.
    if _detect_language(output_directory) not in (None, lang):
        output_directory /= lang
    copied_count = copy_edition(load_catalog().notebook_directory / lang, output_directory)
    if solutions:
        copied_count += copy_edition(
            load_catalog().solution_directory / lang, output_directory / "solutions"
        )
    print(
        f"The lessons are in {output_directory.resolve()} ({copied_count} files new or updated).",
        flush=True,
    )
    if not copy_only:
        _trust_notebooks(load_catalog().notebook_directory / lang)
        _launch_jupyterlab(
            output_directory.resolve(), lang, port, open_browser=not no_browser and has_display()
        )


def copy_edition(source_directory: Path, output_directory: Path) -> int:
    """Copy new files and update those that the student has not edited; return their number."""
    manifest_path = output_directory / STATE_DIRECTORY / "copied.json"
    manifest_path.parent.mkdir(parents=True, exist_ok=True)
    manifest = _read_json(manifest_path)
    copied_count = 0
    for source_path in sorted(filter(Path.is_file, source_directory.iterdir())):
        target_path, digest = output_directory / source_path.name, _compute_digest(source_path)
        if (
            not target_path.exists()
            or _compute_digest(target_path) == manifest.get(source_path.name) != digest
        ):
            write_atomically(target_path, source_path.read_bytes())
            manifest[source_path.name] = digest
            copied_count += 1
    write_atomically(manifest_path, json.dumps(manifest).encode())
    return copied_count


def _trust_notebooks(source_directory: Path) -> None:
    """Sign the shipped notebooks, as `jupyter trust` does. The signature covers identical copies.

    An unsigned lesson loses its controls at each reload, until every cell has been run.
    """
    with NotebookNotary() as notary:
        for path in source_directory.glob("*.ipynb"):
            notary.sign(nbformat.read(path, as_version=4))


def _compute_digest(path: Path) -> str:
    """Hash a notebook by its cell sources, which a run preserves; another file by its bytes."""
    cells = _read_json(path).get("cells")
    texts = json.dumps(["".join(cell.get("source", "")) for cell in cells or ()]).encode()
    return hashlib.sha256(texts if cells else path.read_bytes()).hexdigest()


def _detect_language(output_directory: Path) -> str | None:
    metadata = _read_json(output_directory / paths.START_PAGE).get("metadata", {})
    lang: str | None = metadata.get("descent", {}).get("lang")
    return lang


def _read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return data if isinstance(data, dict) else {}


def _launch_jupyterlab(
    output_directory: Path, lang: str, port: int | None, open_browser: bool
) -> None:
    settings = {
        "overrides.json": build_setting_overrides(lang),
        "page_config.json": build_page_config(INSTRUCTOR_EXTENSIONS),
    }
    for name, content in settings.items():
        (output_directory / STATE_DIRECTORY / name).write_text(
            json.dumps(content), encoding="utf-8"
        )
    os.chdir(output_directory)
    LabApp.launch_instance(  # type: ignore[no-untyped-call]
        argv=[
            "--allow-root",
            f"--ServerApp.open_browser={open_browser}",
            f"--LabApp.open_browser={open_browser}",
            f"--ServerApp.root_dir={output_directory}",
            f"--LabApp.app_settings_dir={output_directory / STATE_DIRECTORY}",
            f"--LabApp.workspaces_dir={output_directory / STATE_DIRECTORY / 'workspaces'}",
            f"--LabApp.default_url=/lab/tree/{paths.START_PAGE}",
            *([f"--port={port}"] if port else []),
        ]
    )
