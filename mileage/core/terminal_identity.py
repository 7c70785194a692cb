"""What tells one terminal from another that speaks for the same phone or VIN.

An identity begins with its kind, so that no terminal can pass for one of another kind. It is empty if the sender gave
none, as under `--accept anyone`.
"""

DEVICE, ICCID, PLATFORM = "device:", "iccid:", "platform:"
MQTT_CLIENT = "mqtt"
"""The broker does not pass on who published a message, so all of a vehicle's messages are one terminal's."""
MAX_LENGTH = 64


def meant_by(typed: str) -> set[str]:
    """The identities, in lower case, that an entry in the register names. A bare one is a device id or an ICCID."""
    text = typed.lower()
    if text == MQTT_CLIENT or text.startswith((DEVICE, ICCID, PLATFORM)):
        return {text}
    return {DEVICE + text, ICCID + text}
