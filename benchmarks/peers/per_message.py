"""For each message: load the state from Redis, fold, save it, upsert and commit."""

import json
import os

import redis
from confluent_kafka import Consumer

from benchmarks.peers import rules
from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope


def main() -> None:
    env = os.environ
    database = rules.connect()
    state = redis.Redis(env["REDIS_HOST"], int(env["REDIS_PORT"]), int(env["REDIS_DATABASE"]), env["REDIS_PASSWORD"])
    addresses = {"bootstrap.servers": env["KAFKA_BOOTSTRAP_SERVERS"], "group.id": env["KAFKA_GROUP_ID"]}
    consumer = Consumer({**addresses, "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10})
    consumer.subscribe([env["KAFKA_TOPIC_JT808_EVENT"]])
    while True:
        for message in consumer.consume(5000, 0.02):
            rules.note_first_record()
            envelope = VehicleEnvelope.FromString(message.value() or b"")
            date = rules.date_of(envelope.event_time_ms)
            key = f"{date}:{envelope.vin or envelope.phone}"
            day = rules.fold(json.loads(state.get(key) or "null"), envelope)
            state.set(key, json.dumps(day), ex=259_200)
            database.cursor().execute(rules.UPSERT, rules.row(date, envelope.vin, envelope.phone, day))
            database.commit()


if __name__ == "__main__":
    main()
