"""Telling the office of each new finding, once, at every target that MILEAGE_NOTIFY_URLS names.

Start at `sending`, which is what other code calls. `pacing` says when a target's message is due, `letters` words it,
`targets` hands it to Apprise, and `target_table` keeps what each target has been told.
"""
