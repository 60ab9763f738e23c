"""A new study's file, and the templates."""

import re
import tomllib

import pytest

from clickprint_consent.errors import ConsentError
from clickprint_consent.forms import shortcomings
from clickprint_consent.starters import TEMPLATES, change_study, write_study
from clickprint_consent.study_file import read_study
from clickprint_consent.study_schema import study_schema

THE_LABS_OWN = {"institution", "researcher", "contact", "board", "payment", "data_protection", "url"}


@pytest.mark.parametrize("template", TEMPLATES)
def test_template_leaves_open_only_what_the_lab_alone_knows_in_either_language(tmp_path, template):
    write_study(tmp_path / "new", template=template)
    change_study(tmp_path / "new", {"form": {"languages": ["en", "de"]}})
    study = read_study(tmp_path / "new")
    left = {re.match(r"study\.toml: fill in \S+\.(\w+):", line)[1] for line in shortcomings(study)}
    assert THE_LABS_OWN - {"url"} <= left <= THE_LABS_OWN
    assert ("url" in left) == bool(study.settings["surveys"])
    assert study.settings["study"]["days"] == 28


def test_unknown_template_leaves_no_folder(tmp_path):
    with pytest.raises(ConsentError, match="choose from news-diet"):
        write_study(tmp_path / "new", template="diary")
    assert not (tmp_path / "new").exists()


def test_every_example_in_the_starters_comments_is_valid(tmp_path):
    write_study(tmp_path / "new")
    text = (tmp_path / "new" / "study.toml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", text).replace("/…", "/a")
    settings = study_schema().load(tomllib.loads(text))
    assert all(settings[name] for name in ("arms", "surveys", "messages", "questions", "choices"))
    assert settings["exports"]["profiles"]["news"]["shift_dates"] is False
