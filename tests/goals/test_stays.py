"""Stays, on generated tracks whose visits are known."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import NOISE, InputError
from densiscope.cli import main

START = datetime(2025, 3, 14, 7)
HOME, CAFE, SHOP, WORK = (0, 0), (900, 300), (1500, -400), (3000, 1000)
DAY = [(HOME, 40), (CAFE, 15), (SHOP, 4), (WORK, 180), (HOME, 60)]
LONG_STOPS = [40, 15, 180, 60]


def track(stops=DAY, every=20, speed=1.4, jitter=8, seed=0):
    """Return fixes in metres and seconds, for a walk that stops at each place for some minutes."""
    knots, now, here = [], 0, stops[0][0]
    for place, minutes in stops:
        now += np.hypot(*np.subtract(place, here)) / speed
        knots += [(now, *place), (now + 60 * minutes, *place)]
        now, here = now + 60 * minutes, place
    moments, *axes = np.array(knots).T
    seconds = np.arange(0, now + 1, every)
    x, y = (np.interp(seconds, moments, axis) for axis in axes)
    noise = np.random.default_rng(seed).normal(0, jitter, (2, len(seconds)))
    return pl.DataFrame({"seconds": seconds, "x": x + noise[0], "y": y + noise[1]})


def on_map(fixes):
    return fixes.select(
        pl.exclude("seconds", "x", "y"),
        time=pl.lit(START) + pl.duration(seconds=pl.col("seconds").cast(int)),
        lat=52 + pl.col("y") / 111_195,
        lon=13 + pl.col("x") / 68_459,
    )


def stays(fixes, **settings):
    return densiscope.cluster(on_map(fixes), find="stays", **settings)


def minutes_of(result):
    durations = result.clusters.filter(pl.col("cluster") >= 0).sort("arrival")["duration"]
    return [each.total_seconds() / 60 for each in durations]


@pytest.mark.parametrize(
    ("every", "jitter", "speed"),
    [(2, 5, 1.4), (20, 0, 1.4), (20, 25, 1.4), (60, 15, 12), (120, 10, 1.4), (20, 8, 0.4)],
)
def test_each_long_stop_is_a_visit_and_a_return_is_another(every, jitter, speed):
    result = stays(track(every=every, jitter=jitter, speed=speed))
    assert minutes_of(result) == pytest.approx(LONG_STOPS, abs=3)


def test_the_table_has_arrival_and_departure_and_travel_is_noise():
    result = stays(fixes := track(jitter=0))
    first = result.clusters.sort("arrival").row(0, named=True)
    assert (first["arrival"], first["departure"]) == (START, START + timedelta(minutes=40))
    is_away = fixes["x"].is_between(50, 850) | fixes["x"].is_between(950, 2950)
    assert set(result.labels[is_away.to_numpy()]) == {NOISE}


@pytest.mark.parametrize("every", [20, 300])
def test_stray_fixes_are_noise_and_cut_no_visit(every):
    fixes = track([(HOME, 120), (WORK, 120)], every=every)
    strays = [3, 12, len(fixes) - 8]
    result = stays(fixes.with_columns(fixes["x"].scatter(strays, [700, -40_000, 0])))
    assert minutes_of(result) == pytest.approx([120, 120], abs=10)
    assert set(result.labels[strays]) == {NOISE}


@pytest.mark.parametrize("speed", [0.1, 0.2, 0.3, 0.5])
def test_slow_walking_is_no_stay(speed):
    corners = [(HOME, 0), ((1000, 0), 0), ((1000, 1000), 0)]
    assert stays(track(corners, speed=speed), at_least="10min").cluster_count == 0


def test_turning_back_is_no_stay():
    there_and_back = track([(HOME, 0), (CAFE, 0), (HOME, 0)], speed=0.4)
    assert stays(there_and_back, at_least="10min").cluster_count == 0


def test_moving_about_inside_a_place_is_one_visit():
    rooms = [(WORK, 0), (HOME, 50), ((70, 0), 30), ((20, 50), 20), (HOME, 30), (CAFE, 0)]
    assert minutes_of(stays(track(rooms))) == pytest.approx([132], abs=3)


@pytest.mark.parametrize("wakes_after", [0, 200])
def test_a_logger_that_sleeps_while_still_has_stayed(wakes_after):
    fixes = track([(HOME, 0), ((1400, 0), 120), ((1400, 2000), 0)])
    is_asleep = pl.col("seconds").is_between(1030, 1000 + 7200 + wakes_after)
    assert minutes_of(stays(fixes.filter(~is_asleep))) == pytest.approx([122], abs=3)


def test_a_silence_that_ends_far_away_or_days_later_is_no_stay():
    tunnel = track([(HOME, 0), ((9000, 0), 0)]).filter(~pl.col("x").is_between(2000, 7000))
    assert stays(tunnel, at_least="10min").cluster_count == 0
    day = track([(HOME, 30), (CAFE, 0), (HOME, 30)])
    next_week = day.with_columns(pl.col("seconds") + 7 * 86_400)
    assert minutes_of(stays(pl.concat([day, next_week]))) == pytest.approx([30] * 4, abs=2)


def people(name="user"):
    return pl.concat(
        track(DAY[:: 1 if seed % 2 else -1], seed=seed).with_columns(
            pl.lit(who).alias(name),
            mood=pl.when(pl.col("x") > 1200).then(pl.lit("busy")).otherwise(pl.lit("calm")),
        )
        for seed, who in enumerate(["Ann", "Bo", "Cy"])
    )


@pytest.mark.parametrize("name", ["user", "wer"])
def test_a_shuffled_log_with_date_and_clock_opens_on_stays(tmp_path, name):
    frame = on_map(people(name)).sample(fraction=1, shuffle=True, seed=1)
    when = pl.col("time").dt
    frame.with_columns(date=when.date(), time=when.strftime("%T")).write_csv(tmp_path / "log.csv")
    table = densiscope.read_table(tmp_path / "log.csv")
    result = densiscope.cluster(table)
    assert (result.settings["find"], result.settings["by"]) == ("stays", name)
    assert sorted(minutes_of(result)) == pytest.approx(sorted(LONG_STOPS * 3), abs=2)
    assert np.array_equal(densiscope.cluster(table, **result.settings).labels, result.labels)
    assert np.array_equal(result.predict(table), result.labels)


def test_an_id_of_whole_numbers_needs_no_telling_name():
    numbered = people("unit").with_columns(pl.col("unit").rank("dense"))
    assert densiscope.cluster(on_map(numbered)).settings["by"] == "unit"


def test_people_who_never_move_have_a_stay_each():
    still = [track([(HOME, 60)], seed=each).with_columns(user=each) for each in range(3)]
    assert stays(pl.concat(still)).cluster_count == 3


def test_many_short_tracks_are_told_apart_in_a_long_table(monkeypatch):
    monkeypatch.setattr("densiscope_plugins.goals.stays._ROWS_TO_PLAN", 50)
    trips = [
        track([((5000 * each, 0), 15), ((5000 * each, 900), 0)], every=120).with_columns(user=each)
        for each in range(40)
    ]
    result = stays(pl.concat(trips))
    assert (result.settings["by"], result.cluster_count) == ("user", 40)


def test_a_gpx_track_opens_on_stays(tmp_path):
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>{time:%FT%T}Z</time></trkpt>'
        for time, lat, lon in on_map(track()).rows()
    )
    (tmp_path / "day.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    result = densiscope.cluster(densiscope.read_table(tmp_path / "day.gpx"))
    assert minutes_of(result) == pytest.approx(LONG_STOPS, abs=2)


def test_a_log_with_degrees_named_x_and_y_opens_on_stays(tmp_path):
    on_map(track()).rename({"lon": "X", "lat": "Y"}).write_csv(tmp_path / "log.csv")
    result = densiscope.cluster(densiscope.read_table(tmp_path / "log.csv"))
    assert minutes_of(result) == pytest.approx(LONG_STOPS, abs=2)


def test_the_parameters_take_units():
    assert stays(people(), by="USER", within="0.1km", at_least="0.5h").cluster_count == 9
    assert stays(track(), within=50, at_least="3 min").cluster_count == 5


def test_plain_coordinates_and_seconds_need_no_units():
    assert densiscope.cluster(track(), find="stays", within=100, at_least=600).cluster_count == 4


def test_shorter_stops_are_shown_only_if_no_time_was_asked_for():
    hike = track([(HOME, 0), (CAFE, 6), (WORK, 0)])
    assert (stays(hike).cluster_count, stays(hike, at_least="10min").cluster_count) == (1, 0)


def test_a_new_row_joins_the_visit_of_its_time():
    result = stays(track())
    late = int(track()["seconds"].max()) - 610
    new = pl.DataFrame({"seconds": [610, late, 9000, 610], "x": [5, 5, 5, 900], "y": [0] * 4})
    assert result.predict(on_map(new)).tolist() == [2, 1, NOISE, NOISE]


@pytest.mark.parametrize(
    ("dropped", "settings", "message"),
    [
        ([], {"within": "10min"}, "within is in m"),
        ([], {"at_least": "soon"}, "at_least must be a number"),
        ([], {"within": "0m"}, "greater than 0"),
        ([], {"metric": "cityblock"}, "`haversine` or `euclidean`"),
        (["time"], {}, "a position and a time"),
        (["lat"], {}, "need a position"),
    ],
)
def test_bad_input_is_explained(dropped, settings, message):
    with pytest.raises(InputError, match=message):
        densiscope.cluster(on_map(track()).drop(dropped), find="stays", **settings)


def test_the_users_measures_join_those_of_the_stays():
    settings = stays(track(), measures={"fixes": "count(*)"}).settings
    assert list(settings["measures"]) == ["arrival", "departure", "duration", "fixes"]
    assert settings["rank_by"] == "duration"


def test_the_reach_in_time_is_described_as_the_algorithm_uses_it(tmp_path, capsys):
    on_map(track()).write_csv(tmp_path / "walk.csv")
    command = ["cluster", str(tmp_path / "walk.csv"), "-o", str(tmp_path / "out.csv")]
    assert main([*command, "--find", "stays", "--measure", "fixes=count(*)"]) == 0
    said = capsys.readouterr().err
    assert "across gaps of up to" in said and "Birant" not in said
    assert "arrival = " in said and "fixes = " in said
    assert main([*command, "--eps", "50m", "--time", "time", "--time-eps", "1h"]) == 0
    assert "Birant" in capsys.readouterr().err


def test_a_goals_parameter_needs_no_find(command, tmp_path):
    on_map(track()).write_csv(tmp_path / "walk.csv")
    arguments = "cluster", tmp_path / "walk.csv", "-o", tmp_path / "out.csv"
    status, text = command(*arguments, "--set", "within=60m", "--set", "at_least=30min")
    assert status == 0 and "eps=60" in text and "3 clusters" in text
    assert densiscope.cluster(on_map(track()), at_least="30min").cluster_count == 3
    with pytest.raises(InputError, match="set find to stays"):
        densiscope.cluster(on_map(track()), within="60m", eps=5)


def test_a_count_keeps_the_longest_stays_at_the_usual_radius():
    result = stays(track(), count=2)
    assert result.settings["eps"] == 100
    assert minutes_of(result) == pytest.approx([180, 60], abs=3)
    assert stays(track(), count=5).cluster_count == 5
    with pytest.raises(InputError, match="only 5"):
        stays(track(), count=9)


def test_a_stay_is_named_by_its_track_and_its_arrival():
    fixes = pl.concat([track(seed=id).with_columns(user=id) for id in (211000001, 211000002)])
    names = stays(fixes).clusters.filter(pl.col("cluster") >= 0)["name"]
    assert names.str.contains(r"^Track 21100000[12], arrival [-\d ]*\d\d:\d\d$").all()
    vans = fixes.with_columns(user=pl.format("van {}", pl.col("user") % 10))
    assert stays(vans).clusters["name"].str.contains(r"^van [12], arrival ").all()
    assert stays(track()).clusters["name"].str.starts_with("Arrival ").all()


def test_a_queue_is_no_short_stay():
    crawl = track([((0, 0), 0), ((150, 0), 0)], every=2, speed=0.3, jitter=1)
    assert stays(crawl).cluster_count == 0


def test_a_log_in_a_national_grid_opens_on_stays():
    fixes = track()
    grid = on_map(fixes).select("time", x=fixes["x"] + 651_000, y=fixes["y"] + 5_901_000)
    result = densiscope.cluster(densiscope.Table.from_frame(grid))
    assert minutes_of(result) == pytest.approx(LONG_STOPS, abs=3)


def test_an_id_that_every_row_has_is_preferred():
    ships = [
        track(seed=ship).with_columns(pl.col("x") + 4000 * ship, mmsi=ship, name=pl.lit(name, str))
        for ship, name in enumerate(["Ada", "Bea", "Cleo", None])
    ]
    assert stays(pl.concat(ships)).settings["by"] == "mmsi"


@pytest.mark.parametrize(("minutes", "found"), [(30, "1 cluster"), (0, "0 clusters")])
def test_one_stay_or_none_gets_no_advice_on_eps(command, tmp_path, minutes, found):
    on_map(track([(HOME, 0), (CAFE, minutes), (WORK, 0)])).write_csv(tmp_path / "walk.csv")
    status, text = command("cluster", tmp_path / "walk.csv", "-o", tmp_path / "out.csv")
    assert status == 0 and found in text
    assert "lower eps" not in text and "Raise eps" not in text


def test_a_number_for_each_trip_does_not_join_the_visits_between_them():
    fixes = track([(HOME, 40), (SHOP, 4), (HOME, 60)])
    is_away = np.hypot(fixes["x"], fixes["y"]) > 100
    result = stays(fixes.with_columns(trip_number=is_away.cast(int)))
    assert minutes_of(result) == pytest.approx([40, 60], abs=3)


def test_a_logger_that_never_moves_opens_on_its_one_stay():
    result = densiscope.cluster(on_map(track([(HOME, 90)])))
    assert result.settings["find"] == "stays"
    assert minutes_of(result) == pytest.approx([90], abs=3)


@pytest.mark.parametrize("hours", [0.5, 3])
def test_a_thinned_log_opens_on_stays(hours):
    places = np.random.default_rng(0).uniform(0, 9000, (60, 2))
    fixes = track([(tuple(place), 200 * hours) for place in places], every=3600 * hours, speed=10)
    result = densiscope.cluster(on_map(fixes))
    assert (result.settings["find"], result.cluster_count) == ("stays", 60)


def test_an_accuracy_is_not_taken_for_an_id():
    fixes = track(jitter=1)
    is_moving = (pl.col("x").diff().abs() > 10).fill_null(False)
    of_the_spot = (pl.col("x") / 100).round().cast(int)
    accuracy = pl.when(is_moving).then(pl.int_range(pl.len())).otherwise(of_the_spot)
    result = stays(fixes.with_columns(accuracy=accuracy))
    assert (result.settings.get("by"), result.cluster_count) == (None, len(LONG_STOPS))
