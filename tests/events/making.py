"""Packages and requests as another system would send them. Times are Shanghai's, in June 2026."""

import msgspec

from mileage.accounts.scope import EVERYTHING
from mileage.db.database import snapshot
from mileage.events import event_list
from mileage.inputs.documents.packages import Family
from mileage.reports import filters
from mileage.reports.daily import Selection
from mileage.vehicles.bindings import ALWAYS

A, B = "TESTVIN0000000008", "TESTVIN0000000009"
JUNE = "2026-06-01", "2026-06-30"
UNIT, CARD = "VEHICLE_UNIT", "DRIVER_CARD"


def source(kind=UNIT, provider="TACHOGRAPH"):
    return {
        "providerKey": provider,
        "sourceKind": kind,
        "sourceKey": f"{provider}_{kind}",
        "sourceInstanceKey": "depot",
    }


def package(*some, kind=UNIT, provider="TACHOGRAPH", **header):
    head = {"tenantKey": "alpine", "eventSource": source(kind, provider), "importScope": {"type": "TENANT_ALL"}}
    return {"package": head | {"eventFamily": "POSITION"} | header, "events": list(some)}


def event(time, vin=A, plate="X-8", card="C4", domain="POSITION", kind=None, lifecycle="SNAPSHOT", **attributes):
    """`time` is the day and the hour, as in 02T08:00. `nation` is that of the card and of the plate."""
    nation = attributes.pop("nation", "AT")
    return {
        "externalSourceEventId": f"{domain}:{kind}:{lifecycle}:{time}:{vin}:{plate}:{card}",
        "driverRef": card and {"driverCard": {"nation": nation, "number": card}},
        "vehicleRef": (vin or plate)
        and {"vin": vin, "vehicleRegistration": plate and {"nation": nation, "number": plate}},
        "occurredAt": f"2026-06-{time}:00+08:00",
        "eventDomain": domain,
        "eventType": domain if kind is None else kind,
        "lifecycle": lifecycle,
        "eventDetails": {"type": domain, "attributes": attributes},
    }


def readings(km_by_time, **who):
    return [event(time, odometerKm=km, **who) for time, km in km_by_time.items()]


def activity(kind, start, end, **who):
    steps = (("START", start), ("END", end))
    return [event(time, domain="DRIVER_ACTIVITY", kind=kind, lifecycle=step, **who) for step, time in steps if time]


def card_use(start, end, **who):
    steps = (("START", start), ("END", end))
    return [event(time, domain="DRIVER_CARD", lifecycle=step, **who) for step, time in steps]


def request(mode="INITIAL_BACKFILL", kind="MIXED", **more):
    return {
        "tenantKey": "alpine",
        "eventSource": source(kind),
        "importScope": {"type": "TENANT_ALL"},
        "eventFamilies": list(Family),
        "mode": mode,
        "refreshMasterDataFirst": True,
        "acquisitionStrategy": "SOURCE_PACKAGE_WATERMARK",
    } | more


def stored(store, *vehicles, **wanted):
    period = Selection(ALWAYS, ALWAYS.replace(year=2099))
    selection, _ = filters.narrow(store, EVERYTHING, period, vehicles, None)
    with snapshot(store.engine) as connection:
        return msgspec.json.decode(
            msgspec.json.encode(list(event_list.listed(store, connection, selection, event_list.EventFilter(**wanted))))
        )


def cut(office, by, column="distance_km", **options):
    return {row[by]: row[column] for row in office.report(*JUNE, by=by, merged=True, **options)}


def km(office):
    return {row["vehicle"]: row["distance_km"] for row in office.report(*JUNE, by="period") if row["distance_km"]}
