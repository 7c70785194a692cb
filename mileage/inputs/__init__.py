"""From bytes to values, with no database of ours in sight.

`files` reads tracks, `messages` Kafka and MQTT records, `protocols` terminals' frames, `sheets` the lists that people
keep, and `documents` JSON of a fixed form. The modules beside them parse what these share: times, numbers and columns.

A file of points goes this way. `files.opening` makes a `Table` of it, and `shapes` brings that to one point a row.
`columns` finds each field's column, by the user's `Mapping` and by `names`. `rows` turns a row into an event, and
`clocks` repairs wrong times. `reading.Reading` runs all the steps after the first, and gives `EventBatch`es.

Others may use `Reading`, `Mapping`, `RowReader`, `SqlSource`, `event_batch`, `times.typed_time`, and what each folder
offers.
"""
