"""The Celery tasks, their queues, and spreading work over them.

`definitions` has the tasks, and only a worker imports it. Others send a task by its name, to a queue in `routing`.
`periodic` lists the work that recurs, which `beat` sends. `fan_out` and `tachograph` hand a command's work over.
"""
