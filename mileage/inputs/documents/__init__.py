"""JSON of a fixed form: packages of events, master data and zones.

Others may use the models and the readers in each module. A reader checks a whole document, and stores nothing.
"""
