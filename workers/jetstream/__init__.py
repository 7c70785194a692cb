"""NATS JetStream, which keeps the gateway's records until the relay has moved them to Kafka.

Other folders use `stream`. Importing it needs the extra `nats`.
"""
