"""`mileage beat`, on a host whose clock is a day behind."""

from datetime import UTC, datetime, timedelta

from celery import Celery

from workers.cli.main import main

if __name__ == "__main__":
    Celery.now = lambda _: datetime.now(UTC) - timedelta(days=1)
    main()
