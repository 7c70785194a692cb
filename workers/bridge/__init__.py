"""The bridge: it reads points from Kafka, groups them by vehicle, and sends them in batches to the shard queues.

`consumer.Bridge` is the main loop, `member` is its place in the Kafka group, and `pipeline` turns records into stored
batches. Other folders may use `Bridge`, `replay`, `decoders` and `restored`.
"""
