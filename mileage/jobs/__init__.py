"""Jobs: a vehicle's stops in order, with how far it has come and when it will arrive.

A job's progress is worked out when something changes, and stored. It takes these steps:

1. `job_table` stores the jobs as they were given. `job_log` gives each edit a line in the log, and can undo it.
2. `job_watch` sees every change in the change queue, and marks the vehicle's watch as due from the time of the change.
   For live points it also moves the progress on by a straight step (`rules.steps`), which is provisional.
3. `job_updates` takes the vehicles that are due. For each, `job_derivation` keeps the progress from before the change,
   and follows the vehicle's timeline from there (`rules.visits`). `job_progress` stores the result.
4. `job_list` reads the stored progress, and adds the metres driven since and the ETAs (`rules.forecast`).
   For a customer's token, `rented_jobs` cuts it to the time for which that customer had the vehicle.

Steps 2 and 3 run every two seconds in the task `mileage.follow`, and through `changes.catching_up` whenever an answer
must be current.

`rules` does no I/O. Others read jobs through `job_list`, and edit them through `mileage.api.dispatch`.
"""
