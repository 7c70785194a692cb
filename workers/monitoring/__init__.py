"""What every process tells its operator.

`logs` sets up logging, `metrics` declares every metric, `endpoint` serves them beside the health routes, and `checks`
tests each server. Other folders may use all four.
"""
