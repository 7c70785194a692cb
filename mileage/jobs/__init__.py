"""Jobs: a vehicle's stops in order, with how far it has come and when it will arrive.

`rules` is the pure part. The progress is stored, and follows the change queue. Others read it through `job_list`.
"""
