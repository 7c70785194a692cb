"""Kafka's clients, topics and offsets, for every process."""
