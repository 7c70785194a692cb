"""What every process needs of Kafka. Other folders may use any module here.

`clients` makes the clients, `topics` creates topics, and `partitions` reads offsets and records. `publisher` sends
points, `dead_letters` keeps unusable records, and `change_topic` publishes the numbered changes.
"""
