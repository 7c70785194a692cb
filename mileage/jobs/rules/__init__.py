"""What a job is, and the rules for its progress and its ETA. None of it does any I/O.

Start with `job`, which has the records, and `visits`, which follows jobs along a timeline. `steps` does the same
roughly, for live points. `pace` and `forecast` give the ETAs, and `answer` words it all as the API does,
with `time_texts`.
"""
