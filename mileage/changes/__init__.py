"""What has changed, and why.

`log` has a line for each change that a person made, and keeps what an undo needs. `log_periods` has what a line
bears on besides its days.

A transaction puts the days that it changed in `change_queue`. `sequencer` is that queue's one reader. It passes the
changes to the features that follow them, and numbers them as `revisions`. Those features put their own messages in
`news`, under the same run of numbers. `feed` gives both to consumers. Whoever needs the queue taken in first calls
`catching_up.catch_up`.
"""
