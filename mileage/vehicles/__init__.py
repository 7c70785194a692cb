"""The register: which vehicle a key, a plate or a name stands for at an instant.

Others ask `register`, `bindings` and `plates`. People's changes go through `register_changes` and `binding_changes`,
which also move the stored days.
"""
