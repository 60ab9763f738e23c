import gzip
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from clickprint_consent.starters import change_study
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.browsing import ingest
from clickprint_server.services.devices.rate_limit import REQUESTS_A_MINUTE
from clickprint_server.web.api.protocol import presented_token_hash
from tests.server.browsing import browse, stored_events, stored_urls, visits_of
from tests.studies import amend, only_sqlite


def test_uploaded_events_become_visits_with_dwell(app, person, device, clock):
    answer = device.upload(browse(clock, "example.com", "shop.example.co.uk", seconds=12)).json
    assert (answer["stored"], answer["refused"], answer["next"]) == (4, 0, 5)
    with app.app_context():
        visits = visits_of(person.id)
    assert visits["domain"].tolist() == ["example.com", "example.co.uk"]
    assert visits["dwell"].tolist() == [12, 12]


def test_browsing_is_not_readable_on_disk(folder, device, clock):
    device.upload(browse(clock, "planted-site.example.com"))
    assert not [path for path in folder.rglob("*") if path.is_file() and b"planted-site" in path.read_bytes()]


def test_replayed_batch_is_acknowledged_and_stored_once(person, device, clock):
    events = browse(clock, "example.com")
    device.upload(events)
    again = device.upload(events, first=1).json
    assert (again["stored"], again["next"]) == (0, 4)
    assert stored_urls(person) == ["example.com"]


def test_overlap_is_trimmed(person, device, clock):
    events = browse(clock, "a.example.com", "b.example.com")
    device.upload(events[:2])
    device.upload(events, first=1)
    assert stored_urls(person) == ["a.example.com", "b.example.com"]
    assert stored_events(person)["number"].tolist() == [1, 2, 3, 4]


def test_skipped_numbers_need_a_declared_gap(person, device, clock):
    events = browse(clock, "example.com")
    refusal = device.upload(events, first=8)
    assert (refusal.status_code, refusal.json["next"]) == (409, 1)
    assert device.upload(events, first=8, gap=7).json["next"] == 11
    assert device.upload([], first=20, gap=9).json["next"] == 20
    assert stored_events(person)["number"].tolist() == [8, 9, 10]


def test_wrong_token_is_told_to_pair_again(person, device, clock):
    device.token = "wrong"
    refusal = device.upload(browse(clock, "example.com"))
    assert (refusal.status_code, refusal.json["error"]) == (401, "unknown_token")
    assert stored_urls(person) == []


def test_another_participants_grant_is_refused(app, person, device, clock):
    other = ScriptedPerson(app).join("/join/main").pair()
    assert device.upload(browse(clock, "example.com"), grant=other.grant).json["error"] == "outside_consent"
    assert stored_urls(person) == []


@only_sqlite
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"time": "noon"}, "events.time"),
        ({"time": True}, "events.time"),
        ({"time": None}, "events.time"),
        ({"time": 2**62}, "events.time"),
        ({"offset": 5000}, "events.offset"),
        ({"kind": "keystroke"}, "events.kind"),
        ({"tab": -1}, "events.tab"),
        ({"url": ["example.com"]}, "events.url"),
        ({"url": "x" * 3000}, "events.url"),
    ],
)
def test_malformed_event_is_refused_by_name(person, device, clock, change, named):
    events = browse(clock, "example.com")
    refusal = device.upload([events[0], events[1] | change])
    assert refusal.status_code == 422
    assert named in refusal.json["message"]
    assert stored_events(person).empty


def test_unreadable_and_oversized_bodies_are_refused(person, device, clock):
    zipped = {"Content-Encoding": "gzip"}
    ragged = {"time": [1, 2], "offset": [0], "kind": ["blur"]}
    answers = [
        device.send("/batches", b""),
        device.send("/batches", b'{"title": "\\ud800"}'),
        device.send("/batches", b"not gzip", **zipped),
        device.send("/batches", b"[]"),
        device.post("/batches", grant=device.grant, first=1, sent_at=0, events=ragged),
        device.upload(browse(clock, *["example.com"] * 5000)),
        device.send("/batches", b" " * 3_000_000),
        device.send("/batches", gzip.compress(b" " * 20_000_000), **zipped),
    ]
    assert [answer.status_code for answer in answers] == [400, 400, 400, 422, 422, 422, 413, 413]
    assert all(answer.json["message"] for answer in answers)
    assert stored_events(person).empty


@only_sqlite
@pytest.mark.parametrize(
    "url", ["example.com/private/page", "intranet", "10.0.0.1", "app.prolific.com", "webmd.com"]
)
def test_url_beyond_the_policy_leaves_only_a_marker(person, device, clock, url):
    answer = device.upload(browse(clock, "example.com", url)).json
    assert answer["refused"] == 1
    assert stored_urls(person) == ["example.com"]
    assert stored_events(person)["kind"].tolist() == ["focus", "navigation", "unrecorded", "blur"]


def test_title_is_not_stored_unless_the_study_asks(person, device, clock):
    device.upload([event | {"title": "Inbox"} for event in browse(clock, "example.com")])
    assert stored_events(person)["title"].isna().all()


@pytest.mark.study(capture={"titles": True})
def test_title_with_a_nul_is_stored_as_sent(person, device, clock):
    device.upload([browse(clock, "example.com")[1] | {"title": "a\x00b"}])
    assert stored_events(person)["title"].tolist() == ["a\x00b"]


def test_events_from_before_consent_are_not_stored(person, device, clock):
    clock.advance(minutes=-10)
    early = browse(clock, "early.example.com")
    clock.advance(minutes=20)
    answer = device.upload(early + browse(clock, "example.com")).json
    assert answer["refused"] == 3
    assert stored_urls(person) == ["example.com"]
    assert stored_events(person)["number"].tolist() == [4, 5, 6]


def test_wrong_clock_is_corrected(person, device, clock):
    day, started = 86_400_000, clock.now
    events = [event | {"time": event["time"] - day} for event in browse(clock, "example.com")]
    assert device.upload(events, skew=-day, sent_at=clock.now - day).json["refused"] == 0
    assert stored_events(person)["time"].min() == started


def test_batches_with_different_columns_read_as_one_table(person, device, clock):
    def send(**columns):
        events = {"time": [clock.now] * 2, "offset": [0, 0], **columns}
        device.next = device.post(
            "/batches", grant=device.grant, first=device.next, sent_at=clock.now, events=events
        ).json["next"]

    send(kind=["blur", "idle"])
    send(kind=["navigation", "blur"], url=["example.com", None], tab=[2**53, None])
    send(kind=["focus", "blur"], window=[7, None])
    events = stored_events(person).astype(object).fillna("-")
    assert events["url"].tolist() == ["-", "-", "example.com", "-", "-", "-"]
    assert events["tab"].tolist() == ["-", "-", 2**53, "-", "-", "-"]
    assert events["window"].tolist() == ["-", "-", "-", "-", 7, "-"]
    assert events["number"].tolist() == [1, 2, 3, 4, 5, 6]


def test_events_after_a_resume_go_to_the_new_grant(person, device, clock):
    events = browse(clock, "before.example.com")
    for action, site in [("pause", "paused.example.com"), ("resume", "after.example.com")]:
        clock.advance(seconds=1)
        person.submit("/me/withdraw", f"/me/{action}")
        clock.advance(seconds=1)
        events += browse(clock, site)
    assert device.upload(events).json["refused"] == 3
    visits = stored_events(person).dropna(subset="url")
    assert visits["url"].tolist() == ["before.example.com", "after.example.com"]
    assert visits["number"].tolist() == [2, 8]
    assert visits["grant"].tolist() == [device.grant, device.check_in().json["grant"]["id"]]


@pytest.mark.study(capture={"url_detail": "path", "titles": True})
def test_events_after_a_narrowing_amendment_keep_only_what_it_allows(app, folder, person, device, clock):
    events = browse(clock, "example.com/before")
    clock.advance(seconds=1)
    change_study(folder / "studies" / "main", {"capture": {"url_detail": "host", "titles": False}})
    amend(app)
    clock.advance(seconds=1)
    events += browse(clock, "example.com/after")
    assert device.upload([event | {"title": event.get("url")} for event in events]).json["refused"] == 0
    assert stored_urls(person) == ["example.com/before", "example.com"]
    assert stored_events(person)["title"].dropna().tolist() == ["example.com/before"]


def test_state_says_when_recording_ended(person, device, clock):
    assert device.check_in().json["ended_at"] is None
    stopped_at = clock.now
    person.submit("/me/withdraw", "/me/stop")
    clock.advance(minutes=5)
    assert device.check_in().json["ended_at"] == stopped_at + 1


@only_sqlite
def test_erasure_while_a_batch_is_being_sealed_stores_nothing(person, device, clock, monkeypatch):
    seal = ingest.sealed_row

    def erase_first(*arguments, **row):
        with ThreadPoolExecutor() as other:
            other.submit(person.submit, "/me/erase").result()
        return seal(*arguments, **row)

    monkeypatch.setattr(ingest, "sealed_row", erase_first)
    assert device.upload(browse(clock, "example.com")).status_code == 410
    assert stored_events(person).empty


@only_sqlite
def test_largest_batch_is_accepted(person, device, clock):
    events = [{"time": clock.now, "offset": 0, "kind": "navigation", "url": "example.com", "tab": 1}] * 5000
    assert device.upload(events).json["stored"] == 5000


@only_sqlite
@pytest.mark.parametrize("filling", [(b"[],", 5_000_000), (b" ", 100_000_000)], ids=["tiny values", "bomb"])
def test_body_past_a_limit_is_refused_in_bounded_memory(device, filling):
    text, times = filling
    packed = gzip.compress(b"[%b0]" % (text * times), 1)
    tracemalloc.start()
    refusal = device.send("/batches", packed, **{"Content-Encoding": "gzip"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (refusal.status_code, refusal.json["error"]) == (413, "too_large")
    assert peak < 50e6


@only_sqlite
def test_runaway_device_is_slowed_down_and_others_are_not(app, device, clock):
    other = ScriptedPerson(app).join("/join/main").pair()
    with app.app_context():
        for _ in range(REQUESTS_A_MINUTE - 1):
            presented_token_hash({"HTTP_AUTHORIZATION": f"Bearer {device.token}"})
    assert device.upload([]).status_code == 200
    refusal = device.upload([])
    assert (refusal.status_code, refusal.json["error"]) == (429, "slow_down")
    assert other.upload([]).status_code == 200
    clock.advance(seconds=int(refusal.headers["Retry-After"]))
    assert device.upload([]).status_code == 200


@only_sqlite
def test_accepted_upload_has_the_headers_of_any_other_answer(device):
    accepted, other = dict(device.upload([]).headers), dict(device.check_in().headers)
    assert accepted | {"Content-Length": ""} == other | {"Content-Length": ""}
    assert accepted["Access-Control-Allow-Origin"] == "*"
