"""The study file and consent forms that a new study starts from."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import STUDY_FILE


@dataclass(frozen=True)
class Template:
    """A study design. It leaves open only what the lab alone can know."""

    title: str
    summary: str
    settings: dict[str, Any]


TEMPLATES = {
    name: Template(**template)
    for name, template in tomllib.loads(files(__name__).joinpath("templates.toml").read_text("utf-8")).items()
}

EXAMPLE: dict[str, dict[str, Any]] = {
    "study": {
        "name": "Everyday browsing (example)",
        "purpose": {
            "en": "We want to learn whether people can be told apart by their everyday browsing.",
            "de": "Wir möchten herausfinden, ob sich Menschen an ihrem Surfverhalten unterscheiden lassen.",
        },
        "institution": "Example University",
        "researcher": "The example study team",
        "contact": "study@example.org",
        "board": "The example ethics board, board@example.org",
    },
    "form": {
        "languages": ["en", "de"],
        "duration": {
            "en": "The study should run for some weeks.",
            "de": "Die Studie soll einige Wochen dauern.",
        },
        "payment": {"en": "You are not paid.", "de": "Sie erhalten keine Bezahlung."},
        "data_protection": "privacy@example.org",
    },
}
"""Answers to every prompt of the starter, for the demo."""


def write_study(folder: Path, *changes: Mapping[str, Any], template: str | None = None) -> None:
    """Write a new study's folder, with each of ``changes`` laid over the study file in turn."""
    # Imported here, so that a command can list the templates without loading the schemas.
    from clickprint_consent.starters.study_text import study_text

    if template and template not in TEMPLATES:
        raise ConsentError(f"There is no template {template}; choose from {', '.join(TEMPLATES)}.")
    folder.mkdir(parents=True)
    text = study_text(TEMPLATES[template].settings if template else {})
    (folder / STUDY_FILE).write_text(text, encoding="utf-8")
    for name, form in starter_forms().items():
        (folder / name).write_bytes(form)
    if changes:
        change_study(folder, *changes)


def starter_forms() -> dict[str, bytes]:
    """By the file's name."""
    return {form.name: form.read_bytes() for form in files(__name__).iterdir() if form.name.endswith(".md")}


def change_study(folder: Path, *changes: Mapping[str, Any]) -> None:
    """Set values in a study file, by section, and keep its comments."""
    from clickprint_consent.toml_text import rewritten

    path = folder / STUDY_FILE
    text = path.read_text(encoding="utf-8-sig")
    path.write_text(rewritten(text, _laid_over(tomllib.loads(text), *changes)), encoding="utf-8")


def _laid_over(*layers: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for layer in layers:
        for section, values in layer.items():
            settings[section] = (
                {**settings.get(section, {}), **values} if isinstance(values, Mapping) else values
            )
    return settings
