import re
import tomllib
from pathlib import Path

from playwright.sync_api import expect

import edge_node

JUDGE = Path(edge_node.__file__).parent / "models/judge.tflite"


def a_piles_camera(user):
    return next(node["name"] for node in user.api("nodes")["items"] if node["pile"])


def check_health_and_change_a_setting(user):
    user.go("Nodes")
    expect(user("#nodes tbody .badge.good")).to_have_count(7)
    user.look("nodes")
    user.follow(camera := a_piles_camera(user))
    expect(user("#timeline .track")).to_have_count(2)
    user.submit("Settings", {"Time between heartbeats (s)": len(user.device)}, "#heading", look="node-settings")
    expect(user("#advice")).to_have_count(0)
    assert [user.api(f"nodes/{camera}")[key] for key in ("orders_waiting", "status")] == [False, "online"]
    assert user.api(f"nodes/{camera}")["settings"]["heartbeat_s"] == len(user.device)
    user.follow("30 days")
    user.look("node")
    user.go("Nodes", "Outages")
    user.follow("30 days")
    user.look("outages")


def enrol_and_revoke(user):
    user.go("Nodes")
    user.submit(
        "Enrol a node", {"Name": user.device, "Pile": "Far end", "Where its pictures come from": 0}, look="enrol"
    )
    user.look("enrolled")
    assert tomllib.loads(user.download("Download its file", "dialog[open]").decode())["name"] == user.device
    user.press("Close", "dialog[open]")
    user.follow(user.device)
    user.sees("It has not been heard yet")
    user.look("node-new")
    user.submit("Revoke")
    user.sees("revoked", "#heading")


def roll_out_a_model(user):
    user.go("Nodes", "Models")
    file = {"name": JUDGE.name, "mimeType": "application/octet-stream", "buffer": JUDGE.read_bytes()}
    user.submit("Roll out a model", {"Model file": file, "To the node": (a_piles_camera(user),)})
    expect(user("#models")).to_contain_text(re.compile("(on trial|in use): 1"))
    user.look("models")
    user.submit("Withdraw it")
    user.sees("Every node runs its own model")


JOBS = check_health_and_change_a_setting, enrol_and_revoke, roll_out_a_model
