"""Surveys and lists of sites that are uploaded to an export, and an export's files while it is being made."""

import gzip
import io
import os
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap
from threading import Barrier

import pandas as pd
import pyreadstat
import pytest
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from clickprint_server.services import retention
from clickprint_server.services.jobs import running, uploads, work
from clickprint_server.services.participants import identities
from clickprint_server.services.retention_dates.schedule import Expiry
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.services.surveys import tokens
from clickprint_server.storage import sealed_files
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.web import concurrency
from tests.server.browsing import browse
from tests.server.staff import log_bodies, staff_member
from tests.server.web.console.test_jobs import JOBS, PowerCut, run_chore, state
from tests.server.web.reading import element, text
from tests.server.web.sending import open_form
from tests.studies import only_sqlite

PANEL_ID = "5f3c9a7be1d24c0012ab34cd"
SURVEY = f"PID;age;town\n{PANEL_ID};31;Köln\nstranger;9;Rye\n"
JOIN = {"profile": "genres", "survey-id": "pid", "survey-columns": "age, town"}


@pytest.fixture
def staff(app, person, device, clock):
    device.upload(browse(clock, "early.com", "bbc.co.uk"))
    with app.app_context():
        identities.store(db.session.get_one(Participant, person.id), PANEL_ID)
    return staff_member(app, "administrator")


def send(staff, form=None, **fields):
    """A field whose value is a dictionary gets those files. The test client would spool them to a disk."""

    def file(name, content):
        return FileStorage(io.BytesIO(content.encode() if isinstance(content, str) else content), name)

    form = form or open_form(staff, JOBS, f"{JOBS}/exports")
    files = {name: list(starmap(file, own.items())) for name, own in fields.items() if isinstance(own, dict)}
    boundary, body = encode_multipart(form.hidden | fields | files)
    kind = f"multipart/form-data; boundary={boundary}"
    return staff.browser.post(form.action, data=body, content_type=kind, follow_redirects=True)


def start(staff, form=None, survey=SURVEY):
    return send(staff, form, survey={"pre.csv": survey}, **JOIN).request.path


def held(folder):
    return sorted(path.name for path in folder.rglob("*-uploads*"))


def downloaded(staff, job, name):
    with staff.submit(job, f"{job}/download") as answer, zipfile.ZipFile(io.BytesIO(answer.data)) as archive:
        return archive.read(next(path for path in archive.namelist() if path.endswith(f"/{name}")))


@only_sqlite
def test_uploaded_surveys_and_a_list_give_what_the_command_gives(app, folder, staff, cli, tmp_path):
    (pre := tmp_path / "pre.csv").write_bytes((SURVEY + "x;#DIV/0!;Ulm\n").encode("cp1252"))
    pyreadstat.write_sav(pd.DataFrame({"code": [PANEL_ID], "age": [32.0]}), post := tmp_path / "post.sav")
    (outlets := tmp_path / "outlets.csv").write_text("domain,class,slant\nbbc.co.uk,public,0.25\n")
    files = {"survey": pre, "survey-2": post, "classes": outlets}
    fields = JOIN | {"profile": "measures", "survey-encoding": "cp1252", "survey-2-id": "code"}
    job = send(staff, **fields, **{name: {path.name: path.read_bytes()} for name, path in files.items()})
    run_chore(app)
    job, out = job.request.path, tmp_path / "out"
    outcome = cli(
        *f"export --dir {folder} --out {out} --profile measures --classes {outlets} --survey {pre} "
        f"--survey {post} --survey-id pid --survey-id code --survey-encoding cp1252 --survey-encoding utf-8 "
        "--survey-column age --survey-column town".split()
    )
    tables = {}
    for name in ("survey.csv", "measures.csv"):
        tables[name] = pd.read_csv(io.BytesIO(downloaded(staff, job, name))).drop(columns="participant")
        pd.testing.assert_frame_equal(tables[name], pd.read_csv(out / name).drop(columns="participant"))
    assert tables["survey.csv"][["age_pre", "town", "age_post"]].to_numpy().tolist() == [[31, "Köln", 32]]
    assert tables["measures.csv"].set_index("class")["score"]["public"] == 0.25
    note = "pre.csv, line 4: '#DIV/0!' in age"
    assert (note in text(staff.get(job)), outcome.err.startswith(note), held(folder)) == (True, True, [])
    assert log_bodies(app, "identity_lookup")[0]["actor"] == "staff:administrator of main"


@only_sqlite
def test_nothing_of_an_upload_or_a_running_export_is_on_a_disk_in_the_clear(
    app, folder, staff, cli, tmp_path, monkeypatch
):
    nameless, seen, make = [], [], tempfile.TemporaryFile

    def look():
        for file in (file for file in nameless if not file.closed):
            file.flush()
            seen.append(os.pread(file.fileno(), 10**6, 0))
        seen.extend(path.read_bytes() for path in folder.rglob("*") if path.is_file())

    def looking(job, progress):
        carry_out(job, lambda *step: (look(), progress(*step)))

    carry_out = work.carry_out
    monkeypatch.setattr(work, "carry_out", looking)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: nameless.append(make(**how)) or nameless[-1])
    large = f"PID,town,filler\n{PANEL_ID},Xanten,\n" + f"other,Rye,{'x' * 100_000}\n" * 30
    fields = JOIN | {"profile": "pseudonymous", "purpose": "Checks", "survey-columns": "town"}
    job = send(staff, survey={"pre.csv": large}, **fields, **{"export-stata": "dta"}).request.path
    look()
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert cli("backup", "--dir", folder, "--out", tmp_path / "backup.zip").status == 0
    assert (len(held(folder)), held(app.config["KEYS"].backup)) == (2, [])
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not [name for name in backup.namelist() if "job" in name]
    run_chore(app)
    assert pd.read_stata(io.BytesIO(downloaded(staff, job, "survey.dta")))["town"].tolist() == ["Xanten"]
    assert (bool(nameless), all(file.closed for file in nameless)) == (True, True)
    assert not [word for word in (PANEL_ID, "Xanten", "early.com") if word.encode() in b"".join(seen)]


def test_a_sealed_file_reads_back_from_any_place(tmp_path):
    content = bytes(range(251)) * 3000
    with sealed_files.SealedFiles(tmp_path) as files:
        with files.create("a") as file:
            file.write(content[:7])
            file.flush()
            file.write(content[7:])
        with files.open("a") as file:
            assert (file.seek(-300_005, os.SEEK_END), file.read()) == (452_995, content[452_995:])
            assert (file.seek(3), file.read(40), list(tmp_path.iterdir())) == (3, content[3:43], [])


def test_uploads_go_however_their_job_ends(app, folder, start_app, staff, person, clock, monkeypatch):
    def killed(times):
        with monkeypatch.context() as patch:
            patch.setattr(work, "carry_out", lambda *_: (_ for _ in ()).throw(PowerCut))
            for _ in range(times):
                with pytest.raises(PowerCut):
                    run_chore(app)
        run_chore(start_app(folder))

    def a_week_later(_job):
        clock.advance(days=8)
        run_chore(app)
        clock.advance(days=-8)

    def expired(_job):
        with app.app_context():
            retention.expire(
                pick_study("main"),
                Expiry(subject="", what="identity", due_at=0, description="", grants={person.id: []}),
                "test",
            )

    endings = {
        "Cancelled by": lambda job: staff.submit(job, f"{job}/discard"),
        "interrupted 3 times": lambda _: killed(running.MOST_ATTEMPTS),
        "Wrote": lambda _: killed(1),
        "kept for 7 days": a_week_later,
        "retention date": expired,
        "pre.csv has no participant's id": lambda _: run_chore(app),
        "was erased meanwhile": lambda _: person.submit("/me/erase"),
    }
    for words, end in endings.items():
        job = start(staff)
        assert len(held(folder)) == 2, words
        end(job)
        assert (words in text(staff.get(job)), held(folder)) == (True, []), words


@only_sqlite
def test_a_form_sent_again_is_the_same_job_unless_its_file_was_corrected(staff):
    form = open_form(staff, JOBS, f"{JOBS}/exports")
    job = start(staff, form)
    assert (start(staff, form), start(staff)) == (job, job)
    assert start(staff, form, SURVEY.replace("31", "41")) != job


@only_sqlite
def test_an_analyst_joins_by_token_and_not_by_panel_id(app, staff, person):
    analyst = staff_member(app, "analyst")
    with app.app_context():
        token = tokens.token_of(person.id)
    by_id, by_token = start(analyst), start(analyst, survey=SURVEY.replace(PANEL_ID, token))
    run_chore(app)
    assert "pre.csv has no participant's survey token" in element(analyst.get(by_id), "reason")
    assert state(analyst, by_token) == "done"


@only_sqlite
def test_a_bad_file_is_refused_at_once_with_its_name_and_the_cause(folder, staff, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_UNPACKED_BYTES", 10**6)
    survey = {"survey": {"pre.csv": SURVEY}}
    mistakes = {
        "pre.csv, line 2: the bytes are not utf-8": {"survey": {"pre.csv": SURVEY.encode("cp1252")}},
        "pre.csv is empty": {"survey": {"C:\\\\data\\\\pre.csv": ""}},
        "<b>.pdf is a PDF file": {"survey": {"<b>.pdf": "%PDF-1.7"}},
        "pre.sav is damaged": {"survey": {"pre.sav": "$FL2 cut short"}},
        "pre.csv has no column height; found PID, age, town": survey | {"survey-columns": "age\r\nheight"},
        "To join pre.csv, name its column of ids": survey | {"survey-id": " "},
        "copy.csv is given twice": {"survey": {"pre.csv": SURVEY, "copy.csv": SURVEY}},
        "Choose the survey's file": {"survey": {"": ""}},
        "Totals have no rows": survey | {"profile": "aggregate"},
        "sites.csv needs a column domain": survey | {"classes": {"sites.csv": "a,b\n1,2\n"}},
        "Use the profile measures": survey | {"classes": {"sites.csv": "domain,class\na.com,x\n"}},
        "With big.gz, the files unpack to over 1 MB": {"survey": {"big.gz": gzip.compress(bytes(10**7))}},
    }
    for words, fields in mistakes.items():
        answer = send(staff, **JOIN | fields)
        assert (answer.status_code, words in text(answer), "--" in text(answer)) == (400, True, False), words
    assert ("Choose them again: big.gz" in text(answer), "age, town" in text(answer)) == (True, True)
    assert (held(folder), "Nothing has been run yet" in text(answer)) == ([], True)


@only_sqlite
def test_only_the_export_form_takes_a_large_body_and_only_from_staff(app, staff):
    class Unread(io.BytesIO):
        def readinto(self, _buffer):
            pytest.fail("The body was read.")

    def stating(size, path=f"{JOBS}/exports", browser=staff.browser):
        how = {"content_type": "multipart/form-data; boundary=x", "follow_redirects": True}
        body = Unread()
        answer = browser.post(
            path, environ_overrides={"CONTENT_LENGTH": str(size), "wsgi.input": body}, **how
        )
        return answer.status_code, text(answer)

    body, browsers = io.BytesIO(bytes(23 * 10**6)), {"Sec-Fetch-Mode": "navigate"}
    answer = staff.browser.post(f"{JOBS}/exports", input_stream=body, headers=browsers)
    assert (answer.status_code, body.read()) == (413, b"")
    status, said = stating(10**9)
    assert (status, "20 MB in all" in said) == (413, True)
    assert stating(3 * 10**6, f"{JOBS}/analyses")[0] == 413
    assert "your sign-in had ended" in stating(3 * 10**6, browser=app.test_client())[1]
    assert "20 MB in all. Remove" in text(
        send(staff, survey={"a.csv": bytes(uploads.MOST_BYTES + 1)}, **JOIN)
    )


def test_more_uploads_than_there_are_turns_can_wait_for_their_senders():
    everybody = Barrier(10, timeout=60)

    def waiting(environ, _start_response):
        with concurrency.out_of_turn(environ):
            return everybody.wait()

    served = concurrency.reading_bodies_first(waiting)
    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(lambda _: served({"CONTENT_LENGTH": "9000000"}, None), range(10))) == [
            *range(10)
        ]
