"""Kafka and MQTT records as events: our own envelope, or any other shape through a mapping."""
