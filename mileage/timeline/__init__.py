"""A vehicle's distance against time, and the ways of cutting it: by instant, trip and zone.

Billing, jobs and the reports read `timeline.Timeline`. It is worked out from the stored days, and never stored itself.
"""
