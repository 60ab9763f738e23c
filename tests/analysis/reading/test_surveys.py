"""Survey downloads as they come, and several at once."""

import gzip
import shutil
import sqlite3
import tempfile
from contextlib import closing

import pandas as pd
import pyreadstat
import pytest

import clickprint as cp
from clickprint.reading.archives import File, unpacked_size
from clickprint.reading.surveys import read_surveys
from tests.analysis.reading.test_cases import CASES, prepared

VISITS = CASES / "survey_visits.csv"
IDS = ["q01", "q02", "q03", "q04"]


def save(folder, text, name="survey.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "CASE\tREF\tSTARTED\tx\nInterview\tReferenz\tBeginn\tWie viel?\n1\tq01\t2025-01-20 10:00\t1,5\n",
            "utf-16",
        ),
        ("CASE;REF;STARTED;x\n1;q01;2025-01-20 10:00;1,5\n", "utf-8"),
        (
            "Response ID\tSent\tCode\tHow much?\nid\tsubmitdate\tREF\tx\n1\t{question_not_shown}\tq01\t1.5\n",
            "utf-8",
        ),
        ('"id";"submitdate";"REF";"x"\n"1";"";"q01";"1.5000000000"\n', "utf-8-sig"),
        (
            "StartDate,Progress,REF,x\nStart Date,Progress,Your id,How much?\n2025-01-20,100,q01,1.5\n",
            "utf-8",
        ),
        ("V1,V8,V9,REF,x\nResponseID,StartDate,EndDate,REF,Q\nR_1,2015-01-20,2015-01-20,q01,1.5\n", "utf-32"),
        ("Wave 1, spring, 2025\n\nREF,a,b,c,x\n,,,,\nq01,,,,1.5\n", "utf-8"),
        ("REF,,,x\nq01,1,2,1.5\n", "utf-8"),
        ("REF,,,,,x\nq01,1,2,3,4,1.5\n", "utf-8"),
        ("Exported:;today\nREF;x\nq01;1,5\n", "utf-8"),
    ],
)
def test_a_download_gives_its_one_response_as_a_number(tmp_path, text, encoding):
    table = cp.read_table(save(tmp_path, text, encoding=encoding), ids="ref", encoding="cp1252")
    assert table[["REF", "x"]].to_numpy().tolist() == [["q01", 1.5]]


def test_the_wording_under_the_header_of_an_unknown_tool_makes_no_text_of_numbers(tmp_path):
    rows = "".join(f"{person},3\n" for person in IDS)
    assert set(cp.add_survey(VISITS, save(tmp_path, f"user,age\nYour id,Your age\n{rows}"))["age"]) == {3}


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (",", ["52,000", "8,500"], [52000, 8500]),
        (",", ["1,234.5", "-7"], [1234.5, -7]),
        (",", ["1.250", "2.500"], [1.25, 2.5]),
        (",", ["1,2", "3"], ["1,2", "3"]),
        (";", ["52.000", "1.250.000"], [52000, 1250000]),
        (";", ["1.234,5", "NA", "7"], [1234.5, 0, 7]),
        (";", ["52\u202f000", "8'500"], [52000, 8500]),
        ("\t", ["52,000", "1,250,000"], [52000, 1250000]),
        (",", ["030 123", "007"], ["030 123", "007"]),
    ],
)
def test_thousands_separators_make_no_difference(tmp_path, delimiter, cells, values):
    text = f"user{delimiter}x\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells)
    assert cp.read_table(save(tmp_path, text))["x"].fillna(0).tolist() == values


def test_an_ambiguous_separator_is_settled_by_other_columns_or_else_named(tmp_path):
    assert cp.read_table(save(tmp_path, "user;x;y\na;52.000;0,5\n"))["x"].tolist() == [52000]
    with pytest.warns(cp.DataWarning, match=r"'52.000' \(x\) could mark thousands or decimals"):
        assert cp.read_table(save(tmp_path, "user;x\na;52.000\n"))["x"].tolist() == ["52.000"]


@pytest.fixture
def waves(tmp_path):
    pre = "user,trust,town\n" + "".join(f"{person},1,Köln\n" for person in IDS)
    post = "code,trust\nq02,5\nq01,4\n"
    files = [
        "--survey",
        save(tmp_path, pre, "pre.csv", "cp1252"),
        "--survey",
        save(tmp_path, post, "post.csv"),
    ]
    return [*files, "--survey-id", "user", "--survey-id", "code", "--survey-encoding", "cp1252"]


def test_every_survey_is_joined_and_columns_of_one_name_are_told_apart(cli, waves):
    visits, err = prepared(cli, VISITS, *waves)
    assert visits.loc[0, ["trust_pre", "town", "trust_post"]].tolist() == [1, "Köln", 4]
    assert "post.csv has no row for visits of 2 of the participants: q03, q04" in err
    assert cli("summarize", VISITS, *waves, "--by", "trust_post").status == 0


def test_an_export_joins_every_survey(cli, waves, tmp_path):
    outcome = cli("deidentify", VISITS, *waves, "--survey-column", "trust", "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.err
    answers = pd.read_parquet(tmp_path / "out" / "survey.parquet")[["trust_pre", "trust_post"]]
    assert sorted(answers.fillna(0).to_numpy().tolist()) == [[1, 0], [1, 0], [1, 4], [1, 5]]


def test_the_advice_for_a_survey_is_about_the_survey(cli, tmp_path):
    text = "id,Your code,town\n" + "".join(f"{n},{person},Köln\n" for n, person in enumerate(IDS))
    command = ["prepare", VISITS, "--survey", save(tmp_path, text, encoding="cp1252"), "--encoding", "cp1252"]
    for advice in (["--survey-encoding", "cp1252"], ["--survey-id", "Your code"]):
        assert " ".join(advice) in cli(*command).err.replace("'", "")
        command += advice
    assert set(prepared(cli, *command[1:])[0]["town"]) == {"Köln"}


@pytest.mark.parametrize("error", ["#DIV/0!", "#NULL!", "#WERT!", "Err:502"])
def test_a_formulas_error_is_missing_and_the_column_stays_numbers(tmp_path, error):
    survey = save(tmp_path, f"id;mean;tag\nq01;1,5;#yes!\n\nq02;{error};\nq03;{error};\n")
    with pytest.warns(cp.DataWarning, match=rf"survey.csv, line 4: '{error}' in mean .* \(2 in all\)"):
        table = cp.read_table(survey)
    assert (table["mean"].fillna(0).tolist(), table["tag"][0]) == ([1.5, 0, 0], "#yes!")
    visits = save(tmp_path, f"user,time,url,x\na,2024-01-01,a.org,2\na,2024-01-02,a.org,{error}\n")
    with pytest.warns(cp.DataWarning, match=f"line 3: '{error}' in x"):
        assert cp.read(visits)["x"].fillna(0).tolist() == [2, 0]


def test_a_survey_in_memory_reads_as_its_file_does_and_reaches_no_disk(tmp_path, monkeypatch):
    table, files = pd.DataFrame({"code": ["007", "q02"], "age": [31.5, 40.0]}), tmp_path / "files"
    files.mkdir()
    table.to_csv(files / "a.csv", index=False)
    shutil.make_archive(tmp_path / "a", "zip", files)
    shutil.make_archive(tmp_path / "a", "gztar", files)
    table.to_csv(files / "a.csv.gz", index=False)
    table.to_excel(files / "a.xlsx", index=False)
    table.to_parquet(files / "a.parquet")
    table.to_feather(files / "a.arrow")
    pyreadstat.write_sav(table, files / "a.sav")
    pyreadstat.write_dta(table, files / "a.dta")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE answers (code)")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))

    def in_memory(path):
        return read_surveys([File.of_bytes(path.name, path.read_bytes())], "code", "utf-8")[0].table

    for path in (*files.iterdir(), tmp_path / "a.zip"):
        pd.testing.assert_frame_equal(in_memory(path), table, obj=path.name)
    for name in ("a.db", "a.tar.gz"):
        with pytest.raises(cp.InputError, match=f"{name} can be read only from a disk"):
            in_memory(tmp_path / name)


def test_what_a_file_unpacks_to_is_measured_through_each_layer(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv.gz").write_bytes(gzip.compress(b"1," * 50_000))
    shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in")
    file = File.of_bytes("a.xlsx", (tmp_path / "a.zip").read_bytes())
    assert (unpacked_size(file, 50_000), unpacked_size(file, 10**6) // 1000) == (50_001, 100)
