"""`doctor`. Each side loads only its own libraries."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

from protocol.checkup import Check, State
from protocol.errors import SetupError
from timberwatch.console import printable


def doctor(file: Path | None, data: Path | None, as_json: bool) -> bool:
    """False if anything has failed."""
    if (file is None) == (data is None):
        raise SetupError("give a node's FILE, or an aggregator's --data DIR")
    logging.getLogger("protocol").setLevel(logging.ERROR)  # the checks say it better
    healthy, path = True, file or data or Path()
    for check in _of_an_aggregator(path) if data or path.is_dir() else _of_a_node(path):
        healthy &= check.state is not State.FAILED
        if as_json:
            print(json.dumps(check._asdict()), flush=True)
        else:
            print(printable(f"{check.state:12} {check.what:12} {check.found}"), flush=True)
            if check.fix:
                print(printable(f"{'':12} {'':12} {check.fix}"))
    return healthy


def _of_a_node(file: Path) -> Iterator[Check]:
    from edge_node.config import NodeConfig
    from edge_node.doctor import check_node

    return check_node(NodeConfig.read(file), file)


def _of_an_aggregator(data: Path) -> Iterator[Check]:
    from aggregator.doctor import check_aggregator
    from aggregator.store.database import is_data_folder

    if not is_data_folder(data):
        raise SetupError(f"{data}: not an aggregator's data folder")
    return check_aggregator(data)
