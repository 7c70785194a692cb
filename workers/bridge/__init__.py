"""From Kafka to the shard queues."""
