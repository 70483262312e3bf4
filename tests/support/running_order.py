"""Each worker starts on tests that take minutes, so that none of those is left to run alone at the end."""

# A row for each worker. Those that need the converter share one, since it is slow to import.
LONGEST = (
    ("test_demo.py::test_the_demo_gives_way",),
    (
        "test_export.py::test_export_makes",
        "test_sound.py::test_a_mill_gets",
        "test_train.py::test_train_makes",
        "test_quality.py::test_the_real_tables",
        "test_schemathesis.py::test_no_request",
        "test_wheel.py::",
    ),
    (
        "test_accuracy.py::test_a_simulated_season",
        "test_accuracy.py::test_boards",
        "test_demo.py::test_the_demo_shows_real_boards",
        "test_delivery.py::test_the_real_boards",
    ),
)


def dealt(items):
    """xdist gives each worker an equal run of the list, and the idle ones take from the end of the longest."""
    rows = [[item for name in row for item in items if f"/{name}" in item.nodeid] for row in LONGEST]
    first = {item for row in rows for item in row}
    order = [item for item in items if item not in first]
    for worker, row in enumerate(rows):
        at = worker * len(items) // len(rows)
        order[at:at] = row
    return order
