"""A seeded year of contracts, late points, corrections and documents, against an independent pricing function."""

import os
import random
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial

import pytest

from mileage.core import clock
from tests.billing import reference_pricing as reference
from tests.billing.driving import ms
from tests.billing.lessor import CUSTOMERS, MONTHS, VEHICLES, Lessor
from tests.corrections.doing import DAY_MS

SEEDS = range(int(os.environ.get("BILLING_SEEDS", 1)))
CENT = Fraction(1, 100)
CHANGES = {"hire": 9, "replace_in_turn": 3, "replace_side_by_side": 3, "make_a_gap": 2, "take_back": 7, "extend": 4}
CHANGES |= {"change_plan": 3, "give_a_number": 1, "new_price": 4, "mend_a_mistake": 4, "move_billing_day": 4}
CHANGES |= {"adjust": 3, "exclude": 3, "waive": 5, "credit": 5}
UNDOS = {"assign": 3, "plan": 2, "billing day": 1, "import": 1, "adjust": 1, "exclude": 1, "waive": 1, "credit": 2}
DOCUMENTS = {"close_one": 6, "final": 7, "final_again": 2, "reissue_last": 4, "reissue_older": 3, "reissue_again": 2}
DOCUMENTS |= {"reissue_after_final": 2}
"""How often each step is tried in a year."""

LINE_KINDS = {"distance", "waiver", "fee", "minimum", "true_up", "adjustment", "credit"}
SHARED_ALLOWANCE = "an allowance that is shared with other months or vehicles"


class Clerk:
    """Issues the documents, and checks each as it comes. Each step returns whether it took effect."""

    def __init__(self, lessor):
        self.lessor = lessor
        self.rng = lessor.rng
        self.billing = lessor.billing
        self.documents = []
        self.closed_for_all = 0
        self.happened_at_close = dict.fromkeys(CUSTOMERS, 0)  # how much had happened by each one's last close
        self.issued_at_close = dict.fromkeys(CUSTOMERS, 0)

    def close_all(self):
        month = MONTHS[self.closed_for_all]
        if ms(self.lessor.store, MONTHS[self.closed_for_all + 1] + "-01") > self.lessor.now_ms:
            return False
        self._close(month, None, [each for each in CUSTOMERS if self.lessor.first_open(each) == month])
        self.closed_for_all += 1
        return True

    def close_one(self):
        due = [each for each in CUSTOMERS if self.lessor.periods(each)[-1].until_ms <= self.lessor.now_ms]
        if due:
            customer = self.rng.choice(due)
            self._close(self.lessor.first_open(customer), customer, [customer])
        return bool(due)

    def final(self):
        """For a contract that has ended since its customer's last close."""
        billed = {each["contract"] for each in self.documents}
        ended = [row for row in self._ended() if row["contract"] not in billed]
        open_from = {each: self.lessor.periods(each)[-1].from_ms for each in CUSTOMERS}
        return self._final([row for row in ended if ms(self.lessor.store, row["until"]) > open_from[row["customer"]]])

    def final_again(self):
        """For a contract that has moved since its final statement."""
        billed = {each["contract"] for each in self.documents}
        ended = [row for row in self._ended() if row["contract"] in billed]
        if not ended:
            return False
        customer = self.rng.choice(ended)["customer"]
        moved = {line["contract"] for line in self._next_adjustments(customer)}
        return self._final([row for row in ended if row["customer"] == customer and row["contract"] in moved])

    def reissue_last(self):
        return self._reissue(self._standing()[-3:])

    def reissue_older(self):
        return self._reissue(self._standing()[-15:-3])

    def reissue_again(self):
        return self._reissue([each for each in self._standing() if each["replaces"]])

    def reissue_after_final(self):
        finals = [each for each in self.documents if each["kind"] == "final"]
        months = {(final["customer"], line["month"]) for final in finals for line in final["lines"]}
        return self._reissue([each for each in self._standing() if (each["customer"], each["month"]) in months])

    def lines(self, customer):
        return [line for each in self.documents if each["customer"] == customer for line in each["lines"]]

    def _close(self, month, only, customers):
        drafts = [each for each in self.billing.statements(month) if each["customer"] in customers]
        issued = self._issued(self.billing.close(month, customer=only, force=True, reason="r")["numbers"])
        assert list(map(content, issued)) == list(map(content, drafts))
        for customer in customers:
            self.lessor.closed_with[customer].append(self.lessor.billing_day(customer))
            period = self.lessor.periods(customer)[-2]
            for each in issued:
                if each["customer"] == customer:
                    assert (each["from"], each["until"]) == tuple(map(self.lessor.show, period[:2]))
            if not any(line["month"] > month for line in self.lines(customer)):  # as a final statement may have
                self.happened_at_close[customer] = len(self.lessor.happened)
                self.issued_at_close[customer] = len(self.documents)
                left = self._next_adjustments(customer)
                assert [line for line in left if not is_true_up_after(line, self.lessor.show(period.until_ms))] == []

    def _ended(self):
        with_an_end = [row for row in self.billing.contracts() if row["until"]]
        return [row for row in with_an_end if ms(self.lessor.store, row["until"]) <= self.lessor.now_ms]

    def _final(self, contracts):
        if not contracts:
            return False
        row = self.rng.choice(contracts)
        number = row["contract"]
        if not self._issued(self.billing.close_contract(number, force=True)["numbers"]):
            return False
        may_share_its_allowance = self._has_had_a_pool(row["customer"]) or "/" in number
        if may_share_its_allowance:  # which the month's close settles
            assert self.billing.close_contract(number, force=True)["id"] is None
        else:
            assert [line for line in self._next_adjustments(row["customer"]) if line["contract"] == number] == []
        return True

    def _reissue(self, statements):
        if not statements:
            return False
        old = self.rng.choice(statements)
        reply = self.billing.reissue(old["month"], old["customer"], reason="put right", force=True)
        credit_note, new = self._issued([reply["credit_note"], reply["statement"]], old["lines"])
        assert (credit_note["cancels"], new["replaces"]) == (old["number"], old["number"])
        assert Decimal(credit_note["total_amount"]) == -Decimal(old["total_amount"])
        assert self.billing.statement(old["month"], old["customer"]) == new
        left = [line for line in self._next_adjustments(old["customer"]) if line["month"] <= old["month"]]
        assert left == []
        return True

    def _standing(self):
        cancelled = {each["cancels"] for each in self.documents}
        statements = [each for each in self.documents if each["kind"] == "statement"]
        return sorted((each for each in statements if each["number"] not in cancelled), key=lambda each: each["month"])

    def _issued(self, numbers, repeated_lines=()):
        issued = [self.billing.document(number) for number in numbers]
        self.documents += issued
        for document in issued:
            lines = document["lines"]
            assert Decimal(document["total_amount"]) == sum(Decimal(line["amount"]) for line in lines)
            assert metres(document["total_km"]) == sum(metres(line["km"]) for line in lines)
            for line in lines:
                assert metres(line["km"]) == sum(metres(day["km"]) for day in line["days"])
                is_new = document["kind"] != "credit_note" and line not in repeated_lines
                if is_new and (line["kind"] == "adjustment" or line["cause"]):
                    possible = self._possible_causes(document["customer"])
                    if line["kind"] == "true_up":  # it waits for the contract's new end, however long ago that came
                        possible.add("a changed assignment")
                    assert set(line["cause"].split("; ")) <= possible, line
                    is_more_than_points = line["adjusted_km"] or (line["waived_km"] and not line["days"])
                    assert not (is_more_than_points and line["cause"] == "late points"), line
        return issued

    def _possible_causes(self, customer):
        """What has happened since the customer's last close, to any vehicle that it has had."""
        vehicles = {None, *(hire.vehicle for _, hire in self.lessor.hires_ever if hire.customer == customer)}
        since = self.lessor.happened[self.happened_at_close[customer] :]
        causes = {each.cause for each in since if each.vehicle in vehicles}
        own = [each for each in self.documents if each["customer"] == customer]
        if any(each["kind"] != "statement" for each in self.documents[self.issued_at_close[customer] :] if each in own):
            causes.add(SHARED_ALLOWANCE)
        if own[-1]["replaces"]:
            causes.add("billed on another statement")
            causes.update(cause for line in own[-2]["lines"] for cause in line["cause"].split("; "))
        return causes

    def _has_had_a_pool(self, customer):
        pooled = {row["plan"] for row in self.billing.plans() if row["pooled"]}
        return any(hire.customer == customer and hire.plan in pooled for _, hire in self.lessor.hires_ever)

    def _next_adjustments(self, customer):
        draft = self.billing.statement(self.lessor.first_open(customer), customer)
        return [line for line in draft["lines"] if line["cause"] or line["kind"] == "credit"]


def is_true_up_after(line, time):
    """That of a contract which was extended into a later month waits for that month."""
    return line["kind"] == "true_up" and line["until"] > time


def content(statement):
    lines = [line | {"forecast_km": None} for line in statement["lines"]]
    return statement["customer"], statement["from"], statement["until"], statement["total_amount"], lines


def metres(km):
    return round(1000 * km)


def plain_numbers(lessor):
    """The contracts that have always had their numbers. Any other may have been billed under another name."""
    unnumbered = [hire for _, hire in lessor.hires_ever if hire.number is None]

    def may_be_renamed(hire):
        own = (each for each in unnumbered if (each.vehicle, each.customer) == (hire.vehicle, hire.customer))
        return any(each.from_ms < hire.until_ms and hire.from_ms < each.until_ms for each in own)

    numbers = {number for number, _ in lessor.hires_ever}
    return numbers - {number for number, hire in lessor.hires_ever if may_be_renamed(hire)}


def check_amounts(lessor, clerk, customers):
    """Straight after their close, each contract's documents add up to its price so far. Returns the numbers checked."""

    @cache
    def km_between(vehicle, from_ms, until_ms):
        found = lessor.office.distance(vehicle, lessor.show(from_ms), lessor.show(until_ms))
        return Fraction(metres(found["distance_km"]), 1000)

    facts = lessor.facts(km_between)
    numbers = plain_numbers(lessor)
    checked = set()
    for customer in customers:
        due = defaultdict(Fraction)
        for contract, amount in reference.costs(facts, customer, lessor.periods(customer)[:-1]).items():
            due[contract.number if contract.number in numbers else "the others"] += amount
        due["credits"] = -sum(Fraction(amount) for whose, amount in lessor.credits.values() if whose == customer)

        billed = defaultdict(list)
        for line in clerk.lines(customer):
            name = line["contract"] if line["contract"] in numbers else "the others"
            billed["credits" if line["kind"] == "credit" else name].append(Fraction(line["amount"]))
        assert sum(billed["credits"]) == due["credits"]
        for name in due.keys() | billed.keys():
            is_near = abs(sum(billed[name]) - due[name]) <= CENT * len(billed[name])
            assert is_near, f"{customer}, {name}: billed {float(sum(billed[name]))}, due {float(due[name])}"
        checked |= due.keys() & numbers
    return checked


def check_km(lessor, clerk):
    """Each day's km are billed once, to whoever had the vehicle.

    Km that late points only move among the days of one billed period get no line. So days may differ by just that.
    """
    billed = Counter()
    for customer in CUSTOMERS:
        for line in clerk.lines(customer):
            for day in line["days"]:
                billed[customer, line["vehicle"], day["date"]] += metres(day["km"])

    driven = Counter()
    for row in lessor.office.report("2025-12-01", "2027-03-31", merged=True):
        day_ms = ms(lessor.store, row["date"])
        for hire in (each for each in lessor.hires if each.vehicle == row["vehicle"]):
            from_ms = max(hire.from_ms, day_ms)
            until_ms = min(hire.until_ms, day_ms + DAY_MS)
            if from_ms >= until_ms:
                continue
            is_whole_day = until_ms - from_ms == DAY_MS
            part = row if is_whole_day else lessor.office.distance(hire.vehicle, *map(lessor.show, (from_ms, until_ms)))
            driven[hire.customer, hire.vehicle, row["date"]] += metres(part["distance_km"])
    periods = {customer: lessor.periods(customer) for customer in CUSTOMERS}
    differences = defaultdict(list)
    for key in billed.keys() | driven.keys():
        customer, vehicle, day = key
        period = next(each for each in periods[customer] if ms(lessor.store, day) < each.until_ms)
        differences[customer, vehicle, period].append(billed[key] - driven[key])
    assert {key: own for key, own in differences.items() if sum(own)} == {}
    assert sum(any(own) for own in differences.values()) <= len(differences) / 5
    assert driven.total() > 1_000_000 * len(VEHICLES) / 3


def live_a_year(lessor, clerk):
    """A step that cannot be taken yet is tried again later. Returns how often each took effect."""
    steps = {name: getattr(lessor, name) for name in CHANGES}
    steps |= {f"undo {kind}": partial(lessor.undo, kind) for kind in UNDOS}
    steps |= {name: getattr(clerk, name) for name in DOCUMENTS}
    planned = [*Counter(CHANGES | DOCUMENTS).elements(), *(f"undo {kind}" for kind in Counter(UNDOS).elements())]
    lessor.rng.shuffle(planned)
    took_effect = Counter()
    waiting = []
    for index, name in enumerate(planned):
        lessor.pass_time(lessor.start_ms + 15 * DAY_MS + 350 * DAY_MS * (index + 1) // len(planned) // 1000 * 1000)
        waiting.append(name)
        for each in dict.fromkeys([name, lessor.rng.choice(waiting), lessor.rng.choice(waiting)]):
            if steps[each]():
                took_effect[each] += 1
                waiting.remove(each)
        if lessor.rng.random() < 0.25 and clerk.close_all() and clerk.closed_for_all % 2 == 0:
            check_amounts(lessor, clerk, [each for each in CUSTOMERS if is_up_to_date(lessor, clerk, each)])
    assert took_effect.total() >= 0.85 * len(planned), lessor.refusals
    return took_effect


def is_up_to_date(lessor, clerk, customer):
    """Whether nothing has happened since its last close, and nothing beyond that is billed.

    A true-up stays billed if its contract turns out to end in a later month, and that end has passed.
    """
    has_later_lines = any(line["month"] >= lessor.first_open(customer) for line in clerk.lines(customer))
    ends_ms = [each.until_ms for each in lessor.contracts() if each.hires[0].customer == customer]
    has_a_later_end = any(lessor.periods(customer)[-1].from_ms < each <= lessor.now_ms for each in ends_ms)
    may_keep_a_true_up = has_a_later_end and any(line["kind"] == "true_up" for line in clerk.lines(customer))
    return clerk.happened_at_close[customer] == len(lessor.happened) and not (has_later_lines or may_keep_a_true_up)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow_on_mysql
def test_each_contracts_documents_add_up_to_its_whole_term_and_no_km_is_billed_twice_or_never(store, seed):
    lessor = Lessor(random.Random(seed), store)
    clerk = Clerk(lessor)
    with clock.using(lambda: lessor.now_ms / 1000):
        lessor.open_for_business()
        took_effect = live_a_year(lessor, clerk)
        lessor.take_all_back()
        lessor.pass_time(ms(store, "2027-02-02"))
        while clerk.close_all():
            pass

        checked = check_amounts(lessor, clerk, CUSTOMERS)
        check_km(lessor, clerk)
        numbers = [row["number"] for row in lessor.billing.documents()]
        assert numbers == list(range(1, len(clerk.documents) + 1))
        assert [lessor.billing.document(number) for number in numbers] == clerk.documents

    steps = {*CHANGES, *DOCUMENTS, *(f"undo {kind}" for kind in UNDOS)}
    never_taken = steps - took_effect.keys()
    never_billed = LINE_KINDS - {line["kind"] for customer in CUSTOMERS for line in clerk.lines(customer)}
    assert len(checked) >= (3 if seed == 0 else 1)
    assert len(never_taken | never_billed) <= (0 if seed == 0 else 3), "the seed of `make test` must have them all"
