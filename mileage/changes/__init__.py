"""What has changed, and why.

`log` has a line for each change that a person made. A transaction puts its changed days in `change_queue`, and
`sequencer` numbers them for the `feed` and tells the features that follow them.
"""
