"""The embedded MQTT broker, on loopback only."""
