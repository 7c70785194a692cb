"""Short ways to fill a database and to look at it."""

import time
from datetime import timedelta

from mileage.days import upkeep
from tests.drives import days, records

DAY_MS, HOUR_MS = 86_400_000, 3_600_000


def load(office, points, vehicle="van", source="file", **options):
    return office.add_points(records(points, vehicle), source=source, **options)


def km(store, column="distance_km"):
    """By the day of the month, to the 10 m that a hand can check."""
    return {int(row["date"][8:]): round(row[column], 2) for row in days(store)}


def tend(store, days_later=0):
    while upkeep.run_round(store, int(time.time()) + 1 + days_later * 86_400, upkeep.UpkeepProgress(), timedelta(0)):
        pass


class Copy(dict):
    """Another system's copy, kept from the change feed."""

    after = 0

    def follow(self, page_after):
        while self.follow_once(page_after):
            pass
        return self

    def follow_once(self, page_after):
        page = page_after(self.after)
        for item in page["items"]:
            assert item["revision"] > self.after
            self.after, key = item["revision"], (item["date"], item["vehicle"], item["source"])
            self[key] = item["distance_km"]
            if item["deleted"]:
                del self[key]
        assert page["next_after"] == self.after
        return page["items"]


def as_copy(rows):
    return {(row["date"], row["vehicle"], row["source"]): row["distance_km"] for row in rows}
