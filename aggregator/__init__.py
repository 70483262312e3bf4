"""The aggregator: broker -> ingest -> store -> the state of the yard -> API and pages."""
