"""The MQTT broker that an aggregator runs: amqtt on loopback, or Mosquitto on a network."""
