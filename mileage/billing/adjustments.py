"""A closed month measured and priced again. Whatever differs from what was billed becomes an adjustment line."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import issued, usage
from mileage.billing.issued import Reach
from mileage.billing.moved import PLAN, Moved
from mileage.billing.plans import Plans
from mileage.billing.pricing import price
from mileage.billing.statement import Line, Writer, charge
from mileage.billing.usage import Meter, Use
from mileage.days import day_table
from mileage.distance.pieces import Piece
from mileage.timeline.timeline import Timeline


class Billed(NamedTuple):
    """One vehicle's month."""

    reach: Reach
    uses: list[Use]
    last_piece: Piece | None = None

    @classmethod
    def measure(cls, meter: Meter, timeline: Timeline) -> "Billed":
        return cls(meter.reach(timeline), meter.billable(timeline), meter.last_piece(timeline))


class Adjusting(NamedTuple):
    connection: sa.Connection
    meter: Meter
    plans: Plans
    writer: Writer
    moved: Moved

    def run(self) -> tuple[dict[str, list[Line]], dict[str, Billed]]:
        """Each customer's lines, and the vehicles whose months are billed differently once those are issued."""
        meter, suspects = self.meter, self._suspects()
        before = self._read(suspects)
        now = self._measured([key for key in suspects if key in before or meter.periods(key)], before)
        moved = {
            key for key in now if _driven(now[key]) != _driven(before.get(key)) or self.moved.months[meter.month][key]
        }
        customers = {
            use.period.customer for each in (before, now) for key in moved & each.keys() for use in each[key].uses
        }
        others = [key for key in meter.assigned() if any(each.customer in customers for each in meter.periods(key))]
        before |= self._read([key for key in others if key not in now])
        now |= self._measured([key for key in others if key not in now and key not in before], before)
        for key in now.keys() - moved & before.keys():
            # What it was charged stands, unless its customer is priced again.
            before[key] = now[key]._replace(reach=before[key].reach | now.pop(key).reach, uses=before[key].uses)
        now |= {key: each._replace(uses=list(map(copy, each.uses))) for key, each in before.items() if key not in now}
        lines, old, new = dict[str, list[Line]](), _by_customer(before), _by_customer(now)
        for customer in customers:
            price((use for some in new[customer].values() for use in some), self.plans, meter.until_ms - meter.from_ms)
        differing = {key for each in customers for key in old[each] | new[each] if old[each][key] != new[each][key]}
        causes = self.moved.causes(meter.month, {key: (before.get(key) or now[key]).reach for key in differing})
        for customer in customers:
            lines[customer] = list(self._lines(old[customer], new[customer], causes))
        return lines, now

    def _suspects(self) -> list[str]:
        """After an early close, every vehicle's next day goes on changing. That rarely moves the month's last piece."""
        meter, suspects = self.meter, set(self.moved.months[self.meter.month])
        after = sorted(suspects - self.moved.within[meter.month])
        billed = issued.read_billed(self.connection, str(meter.month), after)
        pieces = {vehicle: piece for vehicle, _, data in billed if (piece := usage.decode(data)[1])}
        same = (
            each.key for each in meter.timelines(pieces, meter.month.last) if meter.last_piece(each) == pieces[each.key]
        )
        return sorted(suspects.difference(same))

    def _lines(
        self, old: dict[str, list[Use]], new: dict[str, list[Use]], causes: dict[str, dict[int, str]]
    ) -> Iterator[Line]:
        """In a pool, the line of a vehicle that moved also bears what that does to the others' shares."""
        lines, sharing = list[Line](), list[str]()
        for key in sorted(key for key in old | new if old[key] != new[key]):
            if _driven(Billed({}, old[key])) == _driven(Billed({}, new[key])) and PLAN not in causes[key].values():
                sharing.append(key)
            else:
                lines.append(self._line(old[key], new[key], causes[key]))
        for key in sharing:
            plan = self.plans.at(new[key][0].period.plan, new[key][0].period.from_ms).name
            if bearers := [line for line in lines if line.plan == plan] or lines:
                charge(max(bearers, key=lambda line: abs(line.km)), new[key], old[key])
            else:
                lines.append(self._line(old[key], new[key], causes[key]))
        return (line for line in lines if line.km or line.amount)

    def _line(self, old: list[Use], new: list[Use], causes: dict[int, str]) -> Line:
        line = self.writer.line(self.meter.month, new, old)
        line.cause, line.log = (
            "; ".join(dict.fromkeys(causes[each] for each in sorted(causes))),
            sorted({*causes} - {0}),
        )
        return line

    def _read(self, vehicles: list[str]) -> dict[str, Billed]:
        found = issued.read_billed(self.connection, str(self.meter.month), vehicles)
        return {vehicle: Billed(reach, *usage.decode(data)) for vehicle, reach, data in found}

    def _measured(self, vehicles: list[str], before: dict[str, Billed]) -> dict[str, Billed]:
        month, found = self.meter.month, dict[str, Billed]()
        sealed = day_table.sealed(self.connection, vehicles, month.first, month.last)
        for timeline in self.meter.timelines(vehicles):
            found[timeline.key] = Billed.measure(self.meter, timeline)
            if timeline.key in sealed and timeline.key in before:
                _keep_sealed(timeline, found[timeline.key].uses, before[timeline.key].uses, sealed[timeline.key])
        return found


def _keep_sealed(timeline: Timeline, uses: list[Use], billed: list[Use], sealed: set[date]) -> None:
    """A sealed day has lost the track by which it was shared among customers, sources, zones and trips."""

    def part(use: Use, day: date) -> tuple[int, int]:
        return use.period.clipped(timeline.calendar.midnight_ms(day), timeline.calendar.end_ms(day))[1:3]

    kept = {part(use, day.date): day for use in billed for day in use.days if day.date in sealed}
    for use in uses:
        for day in (day for day in use.days if part(use, day.date) in kept):
            old = kept[period := part(use, day.date)]
            day.private_m, day.zones, day.estimated_m = old.private_m, old.zones or day.zones, old.estimated_m
            is_whole = period == (timeline.calendar.midnight_ms(day.date), timeline.calendar.end_ms(day.date))
            if len(timeline.sources) > 1 or not is_whole:
                day.metres = old.metres - old.adjusted_m + day.adjusted_m


def _driven(billed: Billed | None) -> list[object]:
    uses = billed.uses if billed else []
    return [(use.period, [(day.date, day.metres, day.private_m, day.zones) for day in use.days]) for use in uses]


def _by_customer(billed: dict[str, Billed]) -> dict[str, dict[str, list[Use]]]:
    found = defaultdict[str, dict[str, list[Use]]](lambda: defaultdict(list))
    for use in (use for each in billed.values() for use in each.uses):
        found[use.period.customer][use.period.vehicle_key].append(use)
    return found
