"""Billing, for programs: `Database.billing`. The commands and the routes call this too."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from mileage.api.plain_text import ForPython
from mileage.billing import (
    answering,
    assigning,
    assignments,
    charge_export,
    closing,
    concession_reports,
    concessions,
    contracts,
    customers,
    final_statements,
    issuers,
    logos,
    mailing,
    money,
    month_reports,
    plans,
    reissuing,
    terms,
)
from mileage.billing.months import Dates, Month
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message, verbatim
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.findings import accepting, listing
from mileage.findings.finding import FindingKind, Status
from mileage.findings.listing import Wanted
from mileage.inputs.mapping import Mapping as InputMapping
from mileage.inputs.sheets import billing_files
from mileage.inputs.sheets.billing_files import AssignmentRequest
from mileage.inputs.times import TimeReader, typed_time
from mileage.reports import filters

Time = dt.datetime | dt.date | str
File = str | PathLike[str]
Row = dict[str, Any]


class MonthEnd(ForPython):
    """Enters what a month is billed by, reviews it, closes it and reads its statements.

    A month is text such as `2026-06`. A price may be text, a number or a `Decimal`, and an amount is text. Each change
    returns a row whose `id` is its line in the log, where its `reason` is kept.
    """

    def __init__(self, store: Store, author: Author) -> None:
        self._store = store
        self._author = author

    def set_plan(
        self,
        name: str,
        *,
        per_km: object,
        currency: str,
        included_km: object = 0,
        tiers: Mapping[Any, object] | None = None,
        pooled: bool = False,
        zones: Mapping[str, object] | None = None,
        private_free: bool = False,
        fee: object = 0,
        minimum: object = 0,
        allowance: str = "monthly",
        start: Time | None = None,
        mistake: bool = False,
        only_new: bool = False,
        reason: str = "",
    ) -> Row:
        """Enter a plan, or give a known one other terms from `start`.

        With `mistake`, they take the place of the last terms, or of those that hold at `start`, also for earlier days.
        Other terms with neither are refused. `allowance` is `monthly`, `rollover` or `term`.
        `tiers` has the price from each number of km beyond the allowance, and `zones` the price in each zone.
        With `only_new`, a plan of that name is refused, and not changed.
        """
        wanted = plans.from_typed(
            name,
            included_km=included_km,
            per_km=per_km,
            currency=currency,
            tiers=tiers or {},
            pooled=pooled,
            zones=zones or {},
            private_free=private_free,
            fee=fee,
            minimum=minimum,
            allowance=allowance,
        )
        from_ms = self._optional_ms(start)
        return retrying(terms.set_plan, self._store, self._by(reason), wanted, from_ms, mistake, only_new).as_json()

    def plans(self) -> list[Row]:
        """List each plan's terms, with one row for each time from which they changed."""
        with snapshot(self._store.engine) as connection:
            return list(plans.Plans(connection).rows(self._store.calendar))

    def set_customer(
        self,
        customer: str,
        *,
        name: str | None = None,
        reference: str | None = None,
        address: str | None = None,
        language: str | None = None,
        billing_day: int | str | None = None,
        email: str | None = None,
        only_new: bool = False,
        keep_billing_days: bool = False,
        reason: str = "",
    ) -> Row:
        """Enter or change a customer. What is None stays, and an empty text takes it away.

        With `only_new`, a known customer is refused. With `keep_billing_days`, so is a change of its billing day.
        """
        typed = {"customer": customer, "name": name, "reference": reference, "address": address, "language": language}
        typed |= {"billing_day": None if billing_day is None else str(billing_day), "email": email}
        wanted = [customers.from_typed(typed)]
        author = self._by(reason)
        return retrying(terms.set_customers, self._store, author, "", wanted, only_new, keep_billing_days).as_json()

    def load_customers(self, path: File, *, keep_billing_days: bool = False, reason: str = "", **mapping: Any) -> Row:
        """Enter or change the customers of a CSV or xlsx file. If any row is wrong, nothing is stored."""
        found = billing_files.read_customers(Path(path), InputMapping().merged(**mapping), customers.from_typed)
        enter = partial(terms.set_customers, keep_billing_days=keep_billing_days)
        return retrying(enter, self._store, self._by(reason), Path(path).name, found).as_json()

    def customers(self) -> list[Row]:
        """List the customers, in the form that `load_customers` reads."""
        with snapshot(self._store.engine) as connection:
            return [each.as_row() for each in customers.read(connection).values()]

    def set_issuer(
        self,
        name: str | None = None,
        *,
        address: str | None = None,
        email: str | None = None,
        phone: str | None = None,
        tax_number: str | None = None,
        footer: str | None = None,
        logo: File | bytes | None = None,
        seal: bool | None = None,
        reason: str = "",
    ) -> Row:
        """Say who the next documents are from. What is None stays, and an empty text takes it away.

        `logo` is a PNG or JPEG file, or its content. With `seal`, a PDF leaves room for one.
        """
        typed = {"name": name, "address": address, "email": email, "phone": phone}
        typed |= {"tax_number": tax_number, "footer": footer}
        if logo is not None and not isinstance(logo, bytes):
            logo = logos.file_content(Path(logo)) if logo else b""
        change = issuers.from_typed(typed, logo, seal)
        return retrying(terms.set_issuer, self._store, self._by(reason), change).as_json()

    def issuer(self) -> Row | None:
        """Give the issuer that the next documents will name, or None if there is none."""
        with snapshot(self._store.engine) as connection:
            found = issuers.read(connection)
        return None if found is None else msgspec.structs.asdict(found)

    def assign(
        self,
        vehicle: str,
        customer: str,
        start: Time,
        until: Time | None = None,
        *,
        plan: str | None = None,
        contract: str | None = None,
        replace: bool = False,
        reason: str = "",
    ) -> Row:
        """Give a vehicle to a customer from `start` until just before `until`. `replace` covers what it overlaps.

        Assignments with the same `contract` share one allowance and one fee. With no plan, it has that contract's.
        """
        wanted = AssignmentRequest(vehicle, customer, self._ms(start), self._optional_ms(until), plan, contract)
        no_place = verbatim("")
        return retrying(assigning.assign, self._store, self._by(reason), "", [(no_place, wanted)], replace).as_json()

    def load_assignments(
        self, path: File, *, plan: str | None = None, replace: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """Enter the assignments of a CSV or xlsx file, whole or not at all. `plan` is for the rows that name none."""
        found = billing_files.read_assignments(Path(path), InputMapping().merged(**mapping), self._store.calendar.zone)
        found = [(place, each._replace(plan=each.plan or plan)) for place, each in found]
        return retrying(assigning.assign, self._store, self._by(reason), Path(path).name, found, replace).as_json()

    def unassign(self, vehicle: str, start: Time, until: Time | None = None, *, reason: str = "") -> Row:
        """Take a vehicle back from whoever has it, from `start` until just before `until`."""
        from_ms = self._ms(start)
        until_ms = self._optional_ms(until)
        return retrying(assigning.unassign, self._store, self._by(reason), vehicle, from_ms, until_ms).as_json()

    def assignments(self, *, vehicle: str | None = None, customer: str | None = None) -> list[Row]:
        """List the assignments that stand, in the form that `load_assignments` reads."""
        keys = self._keys_of(vehicle)
        with snapshot(self._store.engine) as connection:
            if customer is None:
                by_vehicle = assignments.read(connection, keys)
            else:
                by_vehicle = assignments.of_customer(connection, customers.key_of(connection, customer))
            wanted = {key: own for key, own in by_vehicle.items() if keys is None or key in keys}
            return list(customers.assignment_rows(connection, self._store.calendar, wanted))

    def contracts(self, *, vehicle: str | None = None, customer: str | None = None) -> list[Row]:
        """List the contracts by customer and start, each with its vehicles and plans."""
        keys = self._keys_of(vehicle)
        only = self._key_of(customer)
        calendar = self._store.calendar
        with snapshot(self._store.engine) as connection:
            by_customer = contracts.by_customer(calendar, assignments.read(connection))
            names = customers.names(connection, undone_too=True)
            known_plans = plans.Plans(connection)
        found = [each for key in sorted(by_customer) if only in (None, key) for each in by_customer[key].values()]
        wanted = [each for each in found if keys is None or set(keys) & set(each.vehicles)]
        return [contracts.as_row(each, names[each.customer], calendar, known_plans) for each in wanted]

    def waive(self, vehicle: str, start: Time, until: Time, *, reason: str) -> Row:
        """Neither charge the km from `start` until just before `until`, nor set them against the allowance."""
        period_ms = self._ms(start), self._ms(until)
        return retrying(concessions.waive, self._store, self._by(reason), vehicle, *period_ms).as_json()

    def waivers(self, *, vehicle: str | None = None, customer: str | None = None) -> list[Row]:
        """List the waivers that stand, with a row for each customer in one, and whether it has been `billed`."""
        return concession_reports.waiver_rows(self._store, self._keys_of(vehicle), self._key_of(customer))

    def credit(self, customer: str, amount: object, *, reason: str) -> Row:
        """Put a credit on the customer's next statement. A negative amount is a charge."""
        return retrying(concessions.credit, self._store, self._by(reason), customer, money.amount(amount)).as_json()

    def credits(self, *, customer: str | None = None) -> list[Row]:
        """List the credits and the charges that stand, each with whether it has been `billed`."""
        return concession_reports.credit_rows(self._store, self._key_of(customer))

    def findings(self, *, vehicle: str | None = None, kind: str | None = None, all: bool = False) -> list[Row]:
        """List what needs a person now, with the most money first. With `all`, also what no longer does."""
        statuses = list(Status) if all else [Status.OPEN]
        return self._listed(Wanted(self._keys_of(vehicle), statuses=statuses), kind)

    def review(
        self,
        month: str,
        *,
        vehicle: str | None = None,
        customer: str | None = None,
        kind: str | None = None,
        accepted: bool = False,
    ) -> list[Row]:
        """List the findings that hold up the month's close, each with its part of that month.

        With `accepted`, the accepted ones are listed too. A closed month has those that would hold it up now.
        """
        statuses = [Status.OPEN, Status.ACCEPTED, Status.BILLED] if accepted else [Status.OPEN, Status.BILLED]
        wanted = Wanted(self._keys_of(vehicle), Month.read(month), statuses, customer=self._key_of(customer))
        return self._listed(wanted, kind)

    def accept(self, vehicle: str, date: dt.date | str, *, reason: str, kind: str | None = None) -> Row:
        """Accept the vehicle's open findings of that date. `date` may also be a month, for all findings in it."""
        dates = self._month_or_day(str(date))
        kind = None if kind is None else FindingKind.read(kind)
        return retrying(accepting.accept_days, self._store, self._by(reason), vehicle, dates, kind).as_json()

    def accept_findings(
        self,
        ids: Collection[int] = (),
        *,
        reason: str,
        kind: str | None = None,
        below: object = None,
        month: str | None = None,
    ) -> Row:
        """Accept open findings as one line of the log: by id, of a kind, or with less than `below` at stake.

        Each of these that is given narrows the choice. With `month`, only what its review lists is accepted.
        """
        choice = accepting.Choice(
            ids=ids,
            kind=None if kind is None else FindingKind.read(kind),
            below=None if below is None else money.price(below, Message("amount")),
            month=None if month is None else Month.read(month),
        )
        return retrying(accepting.accept, self._store, self._by(reason), choice).as_json()

    def close(self, month: str, *, customer: str | None = None, force: bool = False, reason: str = "") -> Row:
        """Issue the month's statements, or one customer's. If it was closed already, `id` is None and nothing changes.

        `force` goes past the open findings of this month.
        """
        return closing.close(self._store, self._by(reason), Month.read(month), force, self._key_of(customer))

    def close_contract(self, contract: str, *, force: bool = False, reason: str = "") -> Row:
        """Issue the final statement of a contract that has ended. If nothing is left to bill, `id` is None."""
        return final_statements.issue_final(self._store, self._by(reason), contract, force)

    def reissue(self, month: str, customer: str, *, reason: str, force: bool = False) -> Row:
        """Cancel the customer's statement with a credit note, and issue a corrected one."""
        key = month_reports.customer_key(self._store, customer)
        return self.reissue_document(
            reissuing.number_of(self._store, Month.read(month), key), reason=reason, force=force
        )

    def reissue_document(self, number: int, *, reason: str, force: bool = False) -> Row:
        """The same for the statement or the final statement with that number."""
        return reissuing.reissue(self._store, self._by(reason), number, force)

    def document(self, number: int) -> Row:
        """Give any issued document, as it was issued."""
        return dict(msgspec.to_builtins(month_reports.document(self._store, number, None)))

    def documents(self, month: str | None = None, *, customer: str | None = None) -> list[Row]:
        """List the issued documents in the order of their numbers, without their lines."""
        return month_reports.document_rows(
            self._store, None if month is None else Month.read(month), self._key_of(customer)
        )

    def charges(self, month: str | None = None, *, customer: str | None = None, after: int = 0) -> list[Row]:
        """List the charges of the issued documents whose number is above `after`, for an accounting system.

        `quantity`, `unit_price` and `amount` are `Decimal`.
        """
        wanted_month = None if month is None else Month.read(month)
        return list(charge_export.rows(self._store, wanted_month, self._key_of(customer), after))

    def statement(self, month: str, customer: str) -> Row:
        """Give the customer's statement as it was issued, or its draft if the month is open."""
        wanted_month = Month.read(month)
        key = month_reports.customer_key(self._store, customer)
        (found,) = month_reports.statements(self._store, wanted_month, key)
        return dict(msgspec.to_builtins(found))

    def statements(self, month: str) -> list[Row]:
        """Give the statement or the draft of each customer that has a line in the month."""
        found = month_reports.statements(self._store, Month.read(month), None)
        return [msgspec.to_builtins(each) for each in found]

    def send(
        self,
        month: str | None = None,
        *,
        customer: str | None = None,
        number: int | None = None,
        again: bool = False,
        wait_s: float = mailing.WAIT_S,
    ) -> list[Row]:
        """Mail a month's issued documents, or one by its number, from this process. Each goes once.

        It gives a row with a `status` for each document and address, and a mail that fails raises nothing. `again`
        repeats a month's mails that are in doubt, or with a number any.
        """
        wanted_month = None if month is None else Month.read(month)
        order = mailing.Order(wanted_month, self._key_of(customer), number, again, wait_s)
        return mailing.send(self._store, self._author.who, order)

    def mails(self, month: str | None = None, *, customer: str | None = None) -> list[Row]:
        """List which document was mailed to whom, when, and what became of it."""
        return mailing.listed(self._store, None if month is None else Month.read(month), self._key_of(customer))

    def confirm(self, number: int, *, reason: str = "") -> Row:
        """Enter that its customer has confirmed a statement. If it was confirmed already, `id` is None."""
        return {"id": retrying(answering.confirm, self._store, self._by(reason), number, None)}

    def dispute(self, number: int, line: int, text: str) -> Row:
        """Enter that its customer disputes a statement's line, counted from 1. That opens a finding."""
        return {"id": retrying(answering.dispute, self._store, self._by(""), number, line, text, None)}

    def answers(self, month: str | None = None, *, customer: str | None = None) -> list[Row]:
        """List the confirmations and the disputes."""
        return answering.listed(self._store, None if month is None else Month.read(month), self._key_of(customer), None)

    def _listed(self, wanted: Wanted, kind: str | None) -> list[Row]:
        kinds = set(FindingKind) if kind is None else {FindingKind.read(kind)}
        return [row for row in listing.listed(self._store, wanted) if row["kind"] in kinds]

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _key_of(self, customer: str | None) -> str | None:
        return None if customer is None else month_reports.customer_key(self._store, customer)

    def _keys_of(self, vehicle: str | None) -> Collection[str] | None:
        return None if vehicle is None else filters.every_key(self._store, vehicle)

    def _month_or_day(self, text: str) -> Dates:
        try:
            month = Month.read(text)
        except MileageError:
            day = TimeReader(self._store.calendar.zone).read_date(text)
            return Dates(day, day)
        return Dates(month.first, month.last)

    def _ms(self, time: Time) -> int:
        return typed_time(time, self._store.calendar.zone)

    def _optional_ms(self, time: Time | None) -> int | None:
        return None if time is None else self._ms(time)
