"""What a job is, and the rules for its progress and its ETA. None of it does any I/O.

Start with `job`, which has the records, and `visits`, which follows jobs along a timeline. `surroundings` lets it pass
over what is far from a stop. `steps` follows jobs roughly, for live points. `pace` and `forecast` give the ETAs, and
`answer` words it all as the API does, with `time_texts`.
"""
