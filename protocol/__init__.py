"""The wire format, topics, signing and the vocabulary that nodes and the aggregator share."""
