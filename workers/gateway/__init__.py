"""The gateway: terminals connect here, and their frames go on to Kafka or NATS as raw records and events.

`server.Gateway` listens, a session for each protocol answers the frames, and `context` has what all connections share.
Other folders may use `Gateway`, `directory`, `records`, `reparse`, `trying` and `mqtt.readers`.
"""
