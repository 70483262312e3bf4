"""From the outbox to the aggregator, and the heartbeats that go with that."""
