"""From bytes to values, with no database of ours in sight.

`files` reads tracks, `messages` Kafka and MQTT records, `protocols` terminals' frames, `sheets` the lists that people
keep, and `documents` JSON of a fixed form. The modules beside them parse what these share: times, numbers and columns.
"""
