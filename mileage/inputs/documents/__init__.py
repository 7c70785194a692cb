"""JSON of a fixed form: packages of events, master data and zones."""
