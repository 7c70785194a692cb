"""What programs write on an ordinary day: rows without a fix, unquoted commas, shared labels and second clocks."""

import json
from zoneinfo import ZoneInfo

import pytest

from mileage.core.errors import MileageError
from mileage.inputs.messages.mapped import MessageMapping, MessageReader
from tests.inputs.importing import driven, load
from tests.inputs.shapes import START_S, STEPS, expected, lines, read


def phone(step, **names):
    return {"_type": "location", "tid": "ne", "tst": step.epoch, "lat": step.lat, "lon": step.lon} | names


def recorded(*records):
    return "".join(f"2026-06-02T04:00:00Z\t*\t{json.dumps(record)}\n" for record in records)


ANN = "owntracks/ann/phone"
BOB = "owntracks/bob/phone"
TWO_PHONES = recorded(*[phone(step, topic=topic) for step in STEPS for topic in (ANN, BOB)])


def test_two_owntracks_phones_with_one_label_are_two_vehicles():
    assert read(TWO_PHONES, "a.rec").vehicles == [ANN, BOB] * 3
    assert set(read(TWO_PHONES, "a.rec", vehicle="tid").vehicles) == {"ne"}
    with pytest.raises(MileageError, match="would merge the several vehicles in the column 'topic'"):
        read(TWO_PHONES, "a.rec", vehicle_name="van")


def test_the_recorders_device_name_does_not_merge_two_users_phones():
    records = [
        phone(STEPS[0], topic=f"owntracks/{user}/phone", username=user, device="phone") for user in ("ann", "bob")
    ]
    assert read(json.dumps(records), "a.json").vehicles == [ANN, BOB]


def test_a_record_without_a_topic_joins_the_only_phone_that_has_its_label():
    first, second, third = STEPS
    records = phone(first), phone(second, topic=ANN), phone(third, tid="xy")
    assert read(recorded(*records), "a.rec").vehicles == [ANN, ANN, "xy"]
    result = read(TWO_PHONES + recorded(phone(third)), "a.rec")
    assert result.errors == ["line 7: it has no topic, and several devices have its tid 'ne'"]


def test_an_owntracks_message_is_named_by_its_topic_too():
    reader = MessageReader(MessageMapping(preset="owntracks"), ZoneInfo("UTC"))
    events = [reader.read(json.dumps(phone(STEPS[0], **names)).encode(), 0, {}) for names in ({"topic": ANN}, {})]
    assert [vehicle for _, vehicle, _, _ in events] == [ANN, "ne"]


def test_torque_with_every_sensor_has_no_bad_row_before_its_first_fix():
    header = (
        "GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second),Speed (OBD)(km/h),Speed (GPS)(km/h),"
        "GPS Latitude(°),GPS Longitude(°),Odometer(from ECU)(km)\n"
        "-,02-Jun-2026 05:59:40.250,-,-,-,-,-,-,-,-\n"
        "-,02-Jun-2026 05:59:41.250,0.0,0.0,-,12,-,-,-,1.5"
    )
    content = lines(header, lambda s: f"Tue Jun 02 06:0{s.n}:00 GMT+02:00 2026,-,{s.lon},{s.lat},10,35,36,1,2,1.5")
    result = read(content, vehicle_name="car")
    assert (result.points, result.errors) == (expected(36_000, 1500), [])


TESLAFI = "data_id,Date,vin,state,battery_range,latitude,longitude,speed,shift_state,odometer"
ASLEEP = "1,2026-06-02 03:00:00,,asleep,,,,,,\n"


def test_a_sleeping_cars_rows_are_counted_and_are_no_errors(mileage):
    awake = lines(TESLAFI, lambda s: f"1,{s.local},car,online,200,{s.lat},{s.lon},41,D,{1000 + 0.69 * s.n}")
    result = load(mileage, "a.csv", awake + ASLEEP * 9, "--strict")
    assert (result.returncode, result.stdout) == (0, "Imported 3 new points as source file.\n")
    assert "a.csv: passed over 9 rows with nothing to measure" in result.stderr
    assert driven(mileage) == {"car": 2.2}


def test_a_file_with_nothing_to_measure_in_any_row_is_refused(mileage):
    result = load(mileage, "a.csv", f"{TESLAFI}\n{ASLEEP * 9}")
    assert (result.returncode, "no row has a position or an odometer reading" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    "row",
    [
        ",2026-06-02T05:00Z,30,120,",
        ",2026-06-02T05:00Z,,,1500",
        "v,,,,1500",
        "v,,north,,",
        ",,,,many",
        "v;2026;30;120;",
    ],
)
@pytest.mark.parametrize("title", ["", "Device: van\n"])
def test_a_row_that_measures_something_is_still_a_bad_row(row, title):
    name = "remark" if title else "vin"
    content = lines(f"{title}{name},time,lat,lon,odometer", lambda s: f"v,{s.iso},{s.lat},{s.lon},")
    rows = f"{row}\n{row}\n".replace("T05:00Z", " at five")
    assert len(read(content.replace("odometer\n", f"odometer\n{rows}")).errors) == 2


TRACCAR = "deviceId,protocol,serverTime,deviceTime,fixTime,latitude,longitude,speed,address,accuracy,alarm,odometer,sat"
ADDRESSES = ["", "Mill Road, 12, Upper Town, DE", "Mill Road, DE"]


def traccar_row(step, accuracy="4.5", alarm=""):
    return f"7,h02,,,{step.local},{step.lat},{step.lon},10,{ADDRESSES[step.n]},{accuracy},{alarm},1500,9"


def test_the_commas_in_traccars_addresses_move_no_cell():
    result = read(lines(TRACCAR, traccar_row))
    assert (result.points, result.errors) == (expected(18_520, 1500), [])


def test_traccars_addresses_are_also_found_once_a_spreadsheet_has_padded_every_row():
    rows = lines(TRACCAR, lambda step: traccar_row(step, accuracy="0")).splitlines()
    result = read("\n".join(row + "," * (15 - row.count(",")) for row in rows).replace(",", ";").replace(".", ","))
    assert (result.points, result.errors) == (expected(18_520, 1500), [])


def test_a_comma_in_one_of_traccars_attributes_costs_the_odometer_and_never_shifts_it():
    result = read(lines(TRACCAR, lambda step: traccar_row(step, alarm="5,6")))
    assert (result.points, result.errors) == (expected(18_520), [])
    assert "3 values in the column 'odometer' could not be read" in result.told


@pytest.mark.parametrize("name", ["245_odometer", "SPN245", "Total Vehicle Distance (km)", "VD.TotalVehicleDistance"])
def test_a_can_log_needs_only_a_time_and_an_odometer(name):
    content = lines(f"time,{name},190_engine_speed,244_trip", lambda s: f"{s.iso},{91_000 + s.n},1400,{s.n}")
    points = read(content, vehicle_name="truck").points
    assert [(point.odometer_m, point.speed_m_per_h) for point in points] == [
        (n * 1000, None) for n in range(91_000, 91_003)
    ]


def test_a_table_with_no_position_is_told_that_an_odometer_will_do():
    with pytest.raises(MileageError, match="--column odometer=NAME"):
        read("vehicle,time,counter\n")


def test_tracker_id_and_time_sensor_are_known_names():
    result = read(lines("tracker_id,time_sensor,time_server,lat,lon", lambda s: f"t1,{s.iso},0,{s.lat},{s.lon}"))
    assert (result.points, set(result.vehicles)) == (expected(), {"t1"})


def seconds_read(header, row, **keys):
    """Read four rows that are 30 s apart from noon in Shanghai, and give their seconds after it."""
    rows = [row.format(m=n // 2, s=n % 2 * 30, epoch=START_S + 30 * n) for n in range(4)]
    content = "\n".join([f"vehicle,lat,lon,{header}", *[f"v,30,120,{row}" for row in rows]])
    return [point.time_ms // 1000 - START_S for point in read(content, **keys).points]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date/Time,epoch time", "02/06/2026 12:0{m},{epoch}"),
        ("Date/Time,epoch time", "06/02/2026 12:0{m}:00 AM,{epoch}"),
        ("Date,unix_time", "2.6.2026 12:0{m},{epoch}000"),
        ("Date,Time,time_sensor", "02/06/26,12:0{m},{epoch}"),
        ("Date,time_sensor", "2026-06-02,{epoch}"),
        ("timestamp,datetime", "2026-06-02 12:0{m}:{s:02},2026-06-02 12:0{m}"),
        ("time,gps time", "2026-06-02 12:0{m},02/06/2026 12:0{m}:{s:02}"),
        ("time,timestamp (UTC)", "2026-06-02 12:0{m},2026-06-02 04:0{m}:{s:02}"),
        ("time,epoch", "02/06/2026 12:0{m}:{s:02},{epoch}"),
        ("time,epoch", "06/02/2026 12:0{m}:{s:02},{epoch}"),
    ],
)
def test_a_second_time_column_gives_the_seconds_or_the_order_of_the_date(header, row):
    assert seconds_read(header, row) == [0, 30, 60, 90]


@pytest.mark.parametrize(
    "other",
    ["2026-06-02 12:1{m}:{s:02}", "2026-06-02 04:0{m}:{s:02}", "2026-06-02 12:0{m}:03", ""],
    ids=["later", "unnamed zone", "steady delay", "empty"],
)
def test_a_second_time_column_that_is_not_the_same_time_made_finer_is_left_alone(other):
    assert seconds_read("time,timestamp", "2026-06-02 12:0{m}," + other) == [0, 0, 60, 60]


def test_a_named_time_column_is_kept_and_two_ambiguous_ones_are_still_refused():
    assert seconds_read("time,epoch", "2026-06-02 12:0{m},{epoch}", time="time") == [0, 0, 60, 60]
    with pytest.raises(MileageError, match="--date-order"):
        seconds_read("time,timestamp", "02/06/2026 12:0{m},02/06/2026 12:0{m}:{s:02}")
