"""`python -m workers` is the `mileage` command."""

from workers.cli.main import main

main()
