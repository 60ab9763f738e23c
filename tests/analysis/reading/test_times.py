import pandas as pd
import pytest

import clickprint as cp


def read(*times, **options):
    """Each time in UTC with its offset, in the order given."""
    visits = cp.read(
        pd.DataFrame({"user": "a", "ts": times, "url": "a.org", "row": range(len(times))}), **options
    )
    visits = visits.sort_values("row")
    return list(zip(visits["time"].dt.strftime("%Y-%m-%d %H:%M"), visits["utc_offset"], strict=True))


def test_mixed_offsets_give_utc_and_each_offset():
    assert read(
        "2024-03-31T01:30:00+01:00", "2024-03-31 03:30+0200", "2024-03-31T10:00:00-03:30", "2024-04-01T00:00Z"
    ) == [
        ("2024-03-31 00:30", 60),
        ("2024-03-31 01:30", 120),
        ("2024-03-31 13:30", -210),
        ("2024-04-01 00:00", 0),
    ]


def test_spellings_may_be_mixed_in_one_column():
    times = read("2024-03-13 00:05:00", "13 March 2024 12:05 a.m.", "1710288300", "1710288300000")
    assert set(times) == {("2024-03-13 00:05", 0)}


@pytest.mark.parametrize(
    "time",
    [
        "13 Mar 2024 10 PM",
        "13. März 2024 22:00",
        "13 de marzo de 2024, 22:00",
        "2024年3月13日 22:0:0",
        "22:00 13/03/2024",
        "2024-03-13t22:00z",
    ],
)
def test_rarer_spellings_keep_their_time_of_day(time):
    assert read(time) == [("2024-03-13 22:00", 0)]


def test_fractions_of_a_second_are_rounded_to_microseconds():
    for text in ("2024-01-01 10:00:50.191999912", "13.01.2024 10:00:50,191999912", 1704103250.192):
        assert cp.read(pd.DataFrame({"time": [text], "url": "a.org"}))["time"][0].microsecond == 192_000


def test_a_date_column_and_a_clock_column_are_joined():
    table = pd.DataFrame({"Date": ["13/03/2024"], "Time": ["9:05 PM"], "url": "a.org"})
    assert cp.read(table)["time"][0] == pd.Timestamp("2024-03-13 21:05", tz="UTC")


def test_ambiguous_day_and_month_are_asked_about_and_settled():
    with pytest.raises(cp.InputError, match=r"row 1: '01/02/2024' is ambiguous.*--dayfirst or --monthfirst"):
        read("01/01/2024 10:00", "01/02/2024 10:00")
    assert read("01/02/2024 10:00", dayfirst=True) == [("2024-02-01 10:00", 0)]
    assert read("01/02/2024 10:00", dayfirst=False) == [("2024-01-02 10:00", 0)]


def test_a_time_zone_gives_clock_times_their_instant_across_both_clock_changes():
    night = ["2024-10-27 02:10", "2024-10-27 02:50", "2024-10-27 02:05", "2024-10-27 03:00"]
    assert read("2024-03-31 01:59", "2024-03-31 03:00", *night, timezone="Europe/Berlin") == [
        ("2024-03-31 00:59", 60),
        ("2024-03-31 01:00", 120),
        ("2024-10-27 00:10", 120),
        ("2024-10-27 00:50", 120),
        ("2024-10-27 01:05", 60),
        ("2024-10-27 02:00", 60),
    ]


def test_a_time_zone_gives_instants_their_offset_and_leaves_stated_offsets():
    times = read("1719835200", "2024-07-01T12:00:00+09:00", timezone="America/New_York")
    assert times == [("2024-07-01 12:00", -240), ("2024-07-01 03:00", 540)]


@pytest.mark.parametrize(
    ("time", "time_format", "wanted"),
    [
        ("24-03-13 10h05", "%y-%m-%d %Hh%M", ("2024-03-13 10:05", 0)),
        ("24-03-13 10:05+0530", "%y-%m-%d %H:%M%z", ("2024-03-13 04:35", 330)),
        ("45364,5", "excel", ("2024-03-13 12:00", 0)),
        (120, "s", ("1970-01-01 00:02", 0)),
    ],
)
def test_a_format_settles_any_other_spelling(time, time_format, wanted):
    assert read(time, time_format=time_format) == [wanted]


@pytest.mark.parametrize("offset", [330, "330", "+05:30"])
def test_a_column_of_offsets_is_kept(offset):
    visits = cp.read(pd.DataFrame({"time": ["2024-01-01T00:00:00Z"], "utc_offset": offset, "url": "a.org"}))
    assert cp.local_time(visits)[0] == pd.Timestamp("2024-01-01 05:30")


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["13/01/2024 10:00", "01/14/2024 10:00"], "has the month first, but '13/01/2024' has the day first"),
        (["13-01-24 10:00"], "year could be first or last.*--time-format"),
        (["2024-01-01 10:00 CST"], "'CST' does not name one time zone.*--timezone"),
        (["2024-01-01 10:00+01:00", "2024-01-01 11:00"], "row 1: this time has no offset.*--timezone"),
        (["1.71029E+12"], "lost its last digits"),
        ([45364.5], "'45364.5' in ts is no date and time.*excel"),
        (["March 13 10:00"], "no date and time"),
        (["10:00:00"], "no date and time"),
    ],
)
def test_times_that_could_be_misread_are_refused(times, message):
    with pytest.raises(cp.InputError, match=message):
        read(*times)


@pytest.mark.parametrize(
    "time",
    [
        "2024-02-30 10:00",
        "2024-01-01 25:00",
        "2024-01-01 10:00+99:99",
        "9999-12-31",
        "13 March 2024 at 10",
        "0",
        "soon",
        "",
        None,
    ],
)
def test_an_impossible_time_is_set_aside_not_mended(time):
    with pytest.warns(cp.DataWarning, match="1 with no usable time"):
        assert read("2024-01-01 10:00", time) == [("2024-01-01 10:00", 0)]


def read_zoned(*rows, **options):
    table = pd.DataFrame(rows, columns=["ts", "Time zone"]).assign(
        user="a", url="a.org", row=range(len(rows))
    )
    visits = cp.read(table, **options).sort_values("row")
    return list(zip(visits["time"].dt.strftime("%H:%M"), visits["utc_offset"], strict=True))


def test_a_column_gives_each_row_its_time_zone():
    zones = ["Europe/Berlin", " america/new york", "+05:30", "UTC-3", "PDT", "UTC"]
    assert read_zoned(*(("2024-07-13 12:00", zone) for zone in zones)) == [
        ("10:00", 120),
        ("16:00", -240),
        ("06:30", 330),
        ("15:00", -180),
        ("19:00", -420),
        ("12:00", 0),
    ]
    rows = [("2024-01-13T12:00Z", "Europe/Berlin"), ("2024-01-13T12:00+03:00", "Europe/Berlin")]
    assert read_zoned(*rows) == [("12:00", 60), ("09:00", 180)]


def test_a_row_without_a_zone_takes_the_option_or_is_refused():
    known, blank, odd = (("2024-01-13 12:00", zone) for zone in ("Asia/Tokyo", None, "-60"))
    assert read_zoned(known, blank, timezone="Europe/Berlin") == [("03:00", 540), ("11:00", 60)]
    with pytest.raises(cp.InputError, match="row 1: this time has no offset"):
        read_zoned(known, blank)
    with pytest.raises(cp.InputError, match="row 1: '-60' in Time zone is no time zone"):
        read_zoned(known, odd)
    with pytest.warns(cp.DataWarning, match="'-60' in Time zone is no time zone, so the column is not used"):
        assert read_zoned(odd) == [("12:00", 0)]


def test_a_table_that_was_read_with_its_zones_reads_back_the_same(tmp_path):
    (tmp_path / "a.csv").write_text("user,ts,url,tz\na,2024-07-13 12:00,a.org,Europe/Berlin\n")
    visits = cp.read(tmp_path / "a.csv")
    cp.write_csv(visits, tmp_path / "b.csv")
    pd.testing.assert_frame_equal(cp.read(tmp_path / "b.csv"), visits)
