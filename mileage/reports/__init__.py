"""The days as people ask for them: by period, as the fleet, or one day explained. No report changes a day.

A read starts with `filters.narrow`, which turns what a user typed into a `daily.Selection`. Others may then use:

- `grouped`, for the distance report in any form. Its rows are added up and formatted in `lines`.
- `distance`, for one vehicle between two instants.
- `explain` and `history`, for how one day was measured, and for a vehicle's points.
- `fleet` and `fleet_list`, for every vehicle at a glance.
- `export`, to write any rows to a file.

The fleet is read from a stored summary. The sequencer keeps that up through `fleet_summary.Follower`, and `rebuilding`
works it out afresh.
"""
