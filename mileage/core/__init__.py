"""What every part needs: points, keys, the calendar, the clock, settings and errors.

Anything may import from here, and nothing here imports a feature.
"""
