"""Doing as the aggregator orders: settings, models, snapshots and keys."""
