"""Keeps a small site as this version writes it, for later ones to open: `python -m tests.stored.write`.

Its pictures are rendered, and its keys, token and password guard nothing.
"""

import json
import lzma
import shutil
import socket
import sqlite3
import sys
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from aggregator.store.database import FILE_NAME
from edge_node import clock
from edge_node.config import NodeConfig
from edge_node.node import Node
from edge_node.picture import to_jpeg
from edge_node.sources.choose import source_for
from simulator.marks import paint
from tests.stored.contents import PASSWORD, contents
from tests.support.pictures import knotty_board, marked, pile_of, save
from tests.support.processes import Site, call
from tests.support.properties import as_csv, pieces

STORED = Path(__file__).absolute().parent
NODE_FILES = "above.toml", "above.orders", "above.board.outbox"


def work_a_day(site):
    site.serve("--listen", "127.0.0.1")
    site.request("PUT", "api/v1/me/password", json={"password": PASSWORD}).raise_for_status()
    line = "--line", "Saw line", "--mm-per-pixel", "0.27,0.69"
    site.manage("nodes", "add", "above", *line, "--source", "pictures", "--out", "above.toml")
    site.manage("nodes", "add", "north", "--pile", "北 North", "--source", "pile", "--out", "north.toml")
    Path("piles.csv").write_text("Pile,Species,Log length (m),Felled\n北 North,spruce,4.8,2025-11-04\n", "utf-8")
    site.manage("piles", "import", "piles.csv")
    save(Path("pile/1.jpg"), pile_of(12).pixels)
    _deliver("north.toml")
    site.manage("nodes", "calibrate", "north", "--distance", "100,400 600,400 3000")

    prices = (word for pair in ("Special=400", "1=320", "2=250", "3=160") for word in ("--price", pair))
    site.manage("lots", "start", "Order 4711", "--thickness-mm", 25, *prices)
    site.manage("sorters", "add", "gate")
    site.manage("lines", "set", "Saw line", "--lane", "Special=1", "--lane", "1=2")
    site.manage("nodes", "set", "above", "preview_interval_s=3600")
    site.manage("rotate", "keys")
    _photograph(1, knotty_board().pixels)
    _photograph(2, marked(paint)[0])
    _deliver("above.toml")
    board, crop = site.get("boards")["items"][-1], site.get("pool/crops")["items"][0]
    site.request("PUT", f"api/v1/boards/{board['id']}/review", json={"grade": "3"}).raise_for_status()
    site.manage("pool", "label", crop["id"], "rot")
    site.manage("lots", "close", "Order 4711")
    site.manage("lots", "pack", "Order 4711")

    Path("tests.csv").write_bytes(as_csv(pieces(20)))
    site.manage("quality", "fit", "tests.csv")
    site.manage("quality", "predict", "tests.csv", "--model", 1, "--lot", "Order 4711")


def see_a_board_unheard():
    _photograph(3, knotty_board().pixels[::-1])
    file, stop = Path("above.toml"), Event()

    class UntilExhausted:
        def __init__(self, config):
            self._source = source_for(config, file)

        def frames(self, run):
            yield from self._source.frames(run)
            stop.set()

    assert Node(NodeConfig.read(file), UntilExhausted).run(stop, once=True).waiting == 1


def keep(site, answers, folder):
    with closing(sqlite3.connect(site.data / FILE_NAME)) as db:
        db.execute("VACUUM INTO 'kept.db'")
    files = {name: Path(name).read_bytes() for name in (*NODE_FILES, *map(str, Path("pictures").iterdir()))}
    files["above.toml"] = files["above.toml"].replace(f"{site.folder}/".encode(), b"")
    files["answers.json"] = json.dumps({"token": site.token, "contents": answers}, ensure_ascii=False).encode() + b"\n"
    files[FILE_NAME] = Path("kept.db").read_bytes()
    for name, content in files.items():
        for private in (site.folder.name, STORED.parents[1], sys.prefix, f'"{socket.gethostname()}"'):
            assert str(private).encode() not in content, f"{name} holds {private}"
    files[f"{FILE_NAME}.xz"] = lzma.compress(files.pop(FILE_NAME))  # it is mostly empty pages
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "pictures").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _photograph(number, pixels):
    Path(f"pictures/{number}.jpg").write_bytes(to_jpeg(pixels.copy(), 75))


def _deliver(file):
    done = call("node", file, "--once")
    assert done.returncode == 0, done.stderr


def main():
    clock.KERNEL_BOOT_ID = Path("none")  # so its nodes make one up, and keep nothing of this machine's
    with TemporaryDirectory() as scratch, chdir(scratch), Site(Path(scratch).resolve()) as site:
        Path("pictures").mkdir()
        work_a_day(site)
        answers = contents(site)
        assert all(answers.values()), answers
        site.server.terminate()
        site.server.wait()
        see_a_board_unheard()
        keep(site, answers, STORED / version("timberwatch"))


if __name__ == "__main__":
    main()
