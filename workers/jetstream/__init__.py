"""NATS JetStream, between the gateway and Kafka."""
