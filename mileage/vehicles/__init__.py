"""The register: which vehicle a key, a plate or a name stands for at an instant.

Others ask `register`, `bindings` and `plates`. People's changes go through `register_changes` and `binding_changes`,
which also move the stored days. The transaction locks vehicles with `vehicle_keys` and calls `handovers`. Imports and
events enter their plates through `plate_changes` and `plate_keys`. The gateway and the writer of the newest values use
`terminals` and `latest`.
"""
