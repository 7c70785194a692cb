"""Every command, and where it is defined. Naming them as text lets `on_demand` load only the one that is run."""

from typing import NamedTuple


class Command(NamedTuple):
    """A function in a module of this folder. Its docstring is its help."""

    module: str
    function: str
    takes_a_negative_number: bool = False

    @property
    def name(self) -> str:
        return self.function.strip("_").replace("_", "-")


class Group(NamedTuple):
    """A `Typer` in a module of this folder, with commands of its own."""

    name: str
    module: str
    variable: str
    help: str


PANELS: dict[str, list[Command | Group]] = {
    "Start here": [Command("demo", "demo"), Command("operations", "doctor")],
    "Points in": [
        Command("loading", "import_"),
        Command("loading", "import_sql"),
        Command("loading", "imports"),
        Command("loading", "publish"),
        Command("loading", "poll"),
    ],
    "Days out": [Command("reports", "report"), Command("explaining", "explain"), Command("recomputing", "recompute")],
    "Timeline": [
        Command("timeline", "distance"),
        Command("timeline", "trips"),
        Command("timeline", "mark"),
        Command("timeline", "priority"),
        Group("zones", "timeline", "zones", "The areas that `report --by zone` shares km among."),
        Group("jobs", "jobs", "app", "Jobs: a vehicle's stops in order, with its km and ETA."),
    ],
    "Month end": [
        Command("findings", "findings"),
        Command("findings", "review"),
        Command("findings", "accept"),
        Command("month_end", "close"),
        Command("month_end", "reissue"),
        Command("month_end", "statement"),
        Command("month_end", "documents_"),
        Command("charges", "charges"),
    ],
    "Sending": [
        Command("sending", "send"),
        Command("sending", "mails"),
        Command("sending", "confirm"),
        Command("sending", "dispute"),
        Command("sending", "answers"),
    ],
    "Customers": [
        Command("issuer", "issuer"),
        Command("billing", "plan"),
        Command("billing", "plans"),
        Command("billing", "customer"),
        Command("billing", "customers"),
        Command("billing", "assign"),
        Command("billing", "unassign"),
        Command("billing", "assignments"),
        Command("billing", "contracts"),
        Command("billing", "waive"),
        Command("billing", "waivers"),
        Command("billing", "credit", takes_a_negative_number=True),
        Command("billing", "credits"),
    ],
    "Corrections": [
        Command("corrections", "undo"),
        Command("corrections", "exclude"),
        Command("corrections", "adjust"),
        Command("corrections", "log"),
    ],
    "Odometers": [
        Command("corrections", "reading"),
        Command("corrections", "readings"),
        Command("corrections", "service"),
        Command("corrections", "odometers"),
    ],
    "Identity": [
        Command("register", "vehicle"),
        Command("register", "vehicles"),
        Command("register", "bind"),
        Command("register", "unbind"),
        Command("register", "bindings"),
    ],
    "Events": [
        Command("events", "packages"),
        Command("events", "events"),
        Command("events", "activities"),
        Command("events", "master_data"),
        Command("events", "drivers"),
        Command("events", "organisations"),
        Command("events", "erase_driver"),
        Group("tachograph", "tachograph", "app", "Import the database that TACHOGRAPH_DATABASE_URL names."),
    ],
    "Processes": [
        Command("processes", "bridge"),
        Command("processes", "worker"),
        Command("processes", "beat"),
        Command("processes", "flower"),
        Command("processes", "serve"),
    ],
    "Terminals": [
        Command("terminals", "gateway"),
        Command("admitting", "terminals"),
        Command("admitting", "admit"),
        Command("admitting", "hold"),
        Command("terminals", "unregister"),
        Command("terminals", "simulate"),
        Command("terminals", "reparse"),
        Command("sinks", "try_mapping"),
    ],
    "Other systems": [
        Command("sinks", "relay"),
        Command("sinks", "latest"),
        Command("sinks", "history"),
        Command("sinks", "frames"),
        Command("sinks", "enrich"),
        Command("sinks", "index"),
    ],
    "Operations": [
        Command("operations", "status"),
        Command("operations", "replay"),
        Command("operations", "migrate"),
        Command("operations", "upkeep"),
        Command("notifying", "notify"),
        Command("operations", "rebuild"),
        Command("operations", "publish_changes"),
        Command("operations", "accept_lost_statements"),
        Command("timezone", "move_timezone"),
        Group("dead-letters", "dead_letters", "app", "List, show and replay the records that could not be used."),
        Group("token", "tokens", "app", "Create, list and revoke tokens for the pages and the HTTP API."),
    ],
}
"""In the order of `mileage --help`."""
