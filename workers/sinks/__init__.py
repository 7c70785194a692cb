"""The consumers beside the bridge: the relay, history, latest, enrich and index.

Each is a source of records and a writer, run by `loop.Loop`. The commands put them together, and `health` gives
`doctor` its lines about them.
"""
