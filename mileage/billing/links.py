"""The links of a document's lines. They are stored from the `#` on, since the pages' address may change."""

from msgspec import structs

from mileage.billing.statement import Statement
from mileage.core.settings import Settings


def made_whole(statement: Statement, settings: Settings) -> Statement:
    """Give a copy whose links start with `MILEAGE_WEB_URL`. One that does already stays as it is."""
    address = settings.mileage_web_url.rstrip("/")
    lines = [
        structs.replace(line, link=f"{address}/{line.link}") if line.link.startswith("#") else line
        for line in statement.lines
    ]
    return structs.replace(statement, lines=lines)


def for_programs(statement: Statement, settings: Settings) -> Statement:
    """As `made_whole`, but what an earlier release issued stays exactly as that gave it."""
    is_of_earlier_release = not statement.start
    return statement if is_of_earlier_release else made_whole(statement, settings)


def reach_customers(settings: Settings) -> bool:
    """Whether the pages have been given an address. The default one leads to the reader's own machine."""
    default: str = Settings.model_fields["mileage_web_url"].default
    return settings.mileage_web_url != default
