import json
import signal

from paho.mqtt import publish

from mileage.inputs.messages import envelope
from scripts.stack import wait_for
from tests.drives import drive, records
from tests.gateway.running import HOST, start_gateway, values_on


def test_a_shared_subscription_gives_points_and_what_the_broker_loses_is_reported(stack, mosquitto):
    (stack.folder / "topics.toml").write_text('[mqtt."$share/gateways/fleet/+/gps"]\nvehicle = "$2"\n')
    variables = {"MILEAGE_TOPICS_FILE": "topics.toml", **mosquitto.settings()}
    topic, rows = stack.settings.event_topic("mqtt"), records(drive(500))[:1500]
    start_gateway(stack, **variables)[0].kill()
    publish.multiple([("fleet/van-7/gps", json.dumps(row), 1) for row in rows], HOST, mosquitto.port)

    gateway = start_gateway(stack, **variables)[0]
    wait_for("the queued messages", lambda: gateway.metric("vehicle_gateway_publish_total", topic=topic) >= 1000, 30)
    wait_for("the broker's count", lambda: gateway.metric("vehicle_gateway_mqtt_dropped") == 500, 30)
    assert [envelope.decode(value)[1] for value in values_on(stack, topic)] == ["van-7"] * 1000
    assert "dropped 500 messages" in gateway.log.read_text()

    mosquitto.stop(signal.SIGKILL)
    mosquitto.start()
    wait_for("the lost session", lambda: gateway.metric("vehicle_gateway_mqtt_sessions_lost_total") == 1, 30)
    assert "forgot our session" in gateway.log.read_text()
