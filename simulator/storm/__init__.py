"""Real nodes, broker and aggregators under faults, held against a ledger of what was captured."""
