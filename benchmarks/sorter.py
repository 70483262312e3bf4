"""The time from a board's last frame to its lane at the sorter, through two real nodes, the broker and `serve`.

Meanwhile a camera reports a pile of 200 logs every second, and the page is loaded every second.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import cv2
import httpx2
import numpy as np

from aggregator.service import Aggregator
from aggregator.store import lines, sorters
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment
from protocol.mqtt import Broker, Connection
from protocol.vocabulary import Face, Subject
from simulator.cameras import SimulatedCamera, standing_pile
from simulator.fleet import Fleet
from simulator.saw_line import LineCamera, sawn_boards, start_cameras
from tests.support.processes import Site, eventually

BOARDS, PERIOD_S, LENGTH_PX = 200, 0.5, 1450  # a metre


def load_pages(site: Site, stop: Event) -> None:
    with httpx2.Client(base_url=f"http://127.0.0.1:{site.port}", trust_env=False) as browser:
        browser.get("signin", params={"token": site.token})
        while not stop.wait(1):
            browser.get("").raise_for_status()


def main() -> None:
    cv2.setNumThreads(1)
    rng, stop = np.random.default_rng(0), Event()
    planks = {face: list(islice(sawn_boards(rng, LENGTH_PX), 10)) for face in Face}
    scenes = list(islice(standing_pile(rng, 200, 0), 4))
    with TemporaryDirectory() as scratch, Site(Path(scratch)) as site, ThreadPoolExecutor(1) as browser:
        site.serve()
        with Database.open(site.data) as database:
            with database.writing() as db:
                login = sorters.add(db, "gate", lines.create(db, "Line", 0))
            aggregator = Aggregator(database, "", f"mqtt://127.0.0.1:{site.mqtt_port}")
            sorter = Connection(Broker(login.host, login.port), login.username, [login.password], login.topic)
            with sorter, Fleet(aggregator, stop) as fleet:
                eventually(lambda: sorter.session)
                start, ended = time.time() + 3, {face: [] for face in Face}
                cameras = {
                    face: LineCamera(islice(cycle(planks[face]), BOARDS), start, PERIOD_S, ended[face].append)
                    for face in Face
                }
                start_cameras(fleet, "Line", cameras, preview_interval_s=60)
                fleet.add(Enrolment("pile", Subject.PILE, "Pile"), SimulatedCamera(cycle(scenes), 1), 1)
                loading, told = browser.submit(load_pages, site, stop), []
                while len(told) < BOARDS and (messages := sorter.receive(10)):
                    told += messages
                stop.set()
                loading.result()
    whole = sum(set(json.loads(message.payload)["faces"].values()) == {"seen"} for message in told)
    print(f"{len(told)} of {BOARDS} boards were sorted, {whole} of them with both faces")
    for name, moment in (("came from the camera", 0), ("was inspected", 1)):
        last = np.max([[times[moment] for times in ended[face]] for face in Face], 0)
        taken_ms = np.array([message.received_ms for message in told]) - 1000 * last
        median, p99, most = np.percentile(taken_ms, [50, 99, 100])
        print(
            f"since the last face's last frame {name}: median {median:.0f} ms, p99 {p99:.0f} ms, at most {most:.0f} ms"
        )


if __name__ == "__main__":
    main()
