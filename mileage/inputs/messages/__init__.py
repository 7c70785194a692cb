"""Kafka and MQTT records as events: our own envelope, or any other shape through a mapping.

Others may use `envelope` for the first and `mapped` for the second. `framing` and `framed` read the records that name
their schema in a Schema Registry. `envelope_pb2` is generated from `proto/`.
"""
