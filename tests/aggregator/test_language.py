"""The dashboard is wholly in Chinese. Labels and sentences are taken from the code, so a reworded one fails here."""

# ruff: noqa: RUF001

import random
import re
from dataclasses import replace
from datetime import date
from itertools import product
from string import Formatter

import pytest

from aggregator.alerts.concern import AlertKind, duration
from aggregator.doctor import check_aggregator
from aggregator.grading.face import lay_out
from aggregator.grading.grade import grade, grade_faces
from aggregator.grading.rule_set import SHIPPED, RuleSet
from aggregator.importing.pile_list import read_pile_list
from aggregator.language.labels import file_in, labels_in
from aggregator.language.sentences import GAP, LONGEST, table_of, translated
from aggregator.line.sides import BY_A_GRADER, CUT_OFF, MISSING
from aggregator.stock.calibration import ByScale
from aggregator.store.enrolment import enrolled
from aggregator.store.settings import Language
from aggregator.web.plain_words import WORDS, in_plain_words
from aggregator.yard.troubles import troubles_of
from protocol import wire_pb2 as wire
from protocol.checkup import broker_fault
from protocol.errors import UserError
from protocol.mqtt import Broker
from protocol.vocabulary import Board, Box, Crack, Face, Finding, Kind, Scale, Unusable
from tests.support import wording
from tests.support.bench import BOARD_KINDS, board_look
from tests.support.piles import FRESH, HOUR_S, NIGHT, STAINED, WatchedPile, seen, stacked

LABELS, CATALOG = labels_in(Language.CHINESE), file_in(Language.CHINESE, "sentences")
DAY_S = 24 * HOUR_S
DEFECTS = [kind for kind in Kind if kind is not Kind.LOG_END]


def chinese(sentence):
    return translated(sentence, Language.CHINESE)


def left_in_english(sentences, *names):
    """The translations that still hold a word, other than a unit, a command or one of those names."""
    assert sentences
    kept = "|".join([r"`.*?`|--\w+|\b(mm|cm|ft)\b|Timberwatch", *map(re.escape, names)])
    return sorted({each for each in map(chinese, sentences) if re.search("[a-z]{2}", re.sub(kept, "", each))})


def test_every_label_is_translated_and_every_translation_is_used():
    needed = wording.labels()
    missing, unused = sorted(needed - LABELS.keys()), sorted(LABELS.keys() - needed)
    assert not (missing or unused), f"zh-Hans/labels.toml lacks {missing}, and has no use for {unused}"


def test_a_label_keeps_its_placeholders():
    def placeholders(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name is not None}

    assert [english for english, own in LABELS.items() if not own or placeholders(english) != placeholders(own)] == []


def test_a_pattern_keeps_its_gaps_and_names_tables_that_exist():
    for english, own in (pair for table in CATALOG.values() for pair in table.items()):
        gaps = GAP.findall(english)
        assert sorted(set(gaps)) == sorted(gaps) == sorted(GAP.findall(own)), english
        assert {table_of(gap) for gap in gaps if gap[0] == "<"} <= {*CATALOG, "n", "word", "rule"}, english


def example(english, own):
    """Both, with their gaps filled alike."""
    for number, gap in enumerate(GAP.findall(english)):
        plain = {"n": [f"{number + 7}"] * 2, "word": ["dead knot", "死节"], "rule": ["warp", "翘曲"]}
        if gap[0] == "{":
            filling = [f"N-{number}"] * 2
        else:
            table = table_of(gap)
            filling = plain.get(table) or example(*min(CATALOG[table].items(), key=lambda pair: pair[0].count("<")))
        english, own = english.replace(gap, filling[0]), own.replace(gap, filling[1])
    return english, own


def test_no_sentence_is_hidden_by_an_earlier_pattern():
    examples = [example(*pair) for pair in CATALOG["sentence"].items()]
    assert [(english, chinese(english)) for english, own in examples if chinese(english) != own] == []


# The files whose errors can reach a page; and, within them, what only a terminal shows or is no sentence.
ANSWERING = [f"{folder}/**/*.py" for folder in ("alerts", "exporting", "fleet", "grading", "importing", "ingest")]
ANSWERING += [f"{folder}/**/*.py" for folder in ("line", "policy", "pool", "stock", "store", "web", "yard")]
ANSWERING += ["doctor.py", "upkeep/downloads.py", "../protocol/*codec.py", "../protocol/checkup.py"]
ANSWERING += ["../protocol/typed_file.py", "../protocol/tuning.py"]
AT_THE_START = "store/database.py", "store/postgres.py", "web/server.py"
NO_SENTENCE = {": neither a rule file nor a shipped rule set (", "%Y-%m-%d %X", "limit no. "}
NO_SENTENCE |= {"an export was broken off, as its reader is no longer signed in"}


def test_the_words_of_every_reason_and_error_are_in_the_catalog():
    """This catches those too that no test below provokes."""
    known = "\n".join(f"{name} {english}" for name, table in CATALOG.items() for english in table)  # as [has]
    unknown = [
        (file, words)
        for file, words in wording.messages(*ANSWERING)
        if file not in AT_THE_START and words not in NO_SENTENCE and words not in LABELS
        if chinese(words) == words and any(part.strip(" :;,.") not in known for part in words.split(": "))
    ]
    assert not unknown, "\n".join(map(str, unknown))


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        (
            "largest knot: 32% of the width (dead knot at 0.01 m on the top face); grade 1 allows 30%",
            "最大节子：占材宽的 32%（死节，0.01 m 处，上材面）；一等允许 30%",
        ),
        ("12 cracked, 3 stained of 60 logs", "60 根原木中，开裂 12 根、蓝变 3 根"),
        ("log_length_m: must be at least 0.2; name: is missing", "检尺长（m）：不能小于 0.2；名称：必须填写"),
        ("It has rolled its new model back: odd noise", "新模型已回退：odd noise"),
        ("Nobody has worded this yet.", "Nobody has worded this yet."),
        ("too dark\nand something else", "太暗\nand something else"),
        ("", ""),
    ],
)
def test_a_sentence_reads_as_a_yard_would_say_it_and_an_unknown_one_stays(english, expected):
    assert (chinese(english), translated(english, Language.ENGLISH)) == (expected, english)


@pytest.mark.parametrize("name", ["too dark", "Save", "{pile} <n> \\1", "a: b; c", "North at the gate", "红松 1"])
def test_a_users_name_stays_as_it_is(name):
    assert chinese(f"a pile named {name} exists already") == f"已有名为“{name}”的楞垛"
    assert chinese(f"The node top at {name} has its disk nearly full.") == f"“{name}”的节点 top 磁盘将满。"
    assert chinese(f"{name}: present; grade {name} allows none") == f"{name}：存在；“{name}”不许有"


@pytest.mark.parametrize(
    "part", ["; ", ": ", "is missing; x", "1 stained, ", " at ", "name.", "rot and ", "a: b (c); "]
)
def test_matching_gives_up_on_text_that_splits_in_too_many_ways(part):
    """Without a limit, these would outlast the test's time, or Python's stack."""
    for length in (LONGEST - 100, 100 * LONGEST):
        sentence = part * (length // len(part)) + " of 2 logs as x: ?"
        assert chinese(sentence) == sentence


def random_look(chance):
    def finding():
        box = Box(chance.randrange(60, 200), chance.randrange(900), *(round(e ** chance.random()) for e in (340, 1000)))
        return Finding(chance.choice(kinds), chance.random(), box, alternatives={chance.choice(DEFECTS): 0.3})

    kinds = chance.sample(DEFECTS, chance.choice([1, 1, 3]))
    look = board_look(*(finding() for _ in range(chance.choice([0, 1, 2, 6, 18]))))
    boxes = [look.board.box, Box(0, 0, 600, 2000)]
    board = Board(chance.choice(boxes), True, unseen_px=chance.choice([0, 100]))
    return replace(look, board=board, looked_for=BOARD_KINDS - {chance.choice(DEFECTS)})


@pytest.mark.parametrize("name", SHIPPED)
def test_all_that_is_said_of_a_grade_is_translated(name):
    rules, chance, sentences, deciding = RuleSet.named(name), random.Random(1), {BY_A_GRADER}, set()
    for _ in range(500):
        scale, faces = chance.choice([None, Scale(1, 1), Scale(0.3, 2)]), chance.choice([[None], [Face.TOP], Face])
        lacking = {Face.BOTTOM: chance.choice([*Unusable, MISSING, CUT_OFF])} if faces == [Face.TOP] else {}
        given = grade_faces([lay_out(random_look(chance), scale, face) for face in faces], rules, lacking)
        sentences |= {*given.reasons, *given.review, *given.unchecked, *lacking.values()}
        deciding.add(given.deciding and given.deciding.limit)
    assert deciding == {None, *(limit.name for limit in rules.limit)}
    assert left_in_english(sentences) == []


def test_a_users_own_rules_keep_their_names():
    limit = {"name": "Close", "kinds": ["resin"], "measure": "millimetres", "most": [5]}
    rules = RuleSet.checked({"name": "own", "grades": ["Joinery"], "limit": [limit]}, "own")
    (reason,) = grade(board_look(Finding(Kind.RESIN, 0.9, Box(60, 0, 9, 20))), rules, Scale(1, 1)).reasons
    assert chinese(reason) == "Close：宽 9 mm（树脂囊，0.01 m 处）；“Joinery”允许 5 mm"


def test_the_reasons_and_alerts_of_a_piles_life_are_translated(bench, api):
    pile, logs, sentences = WatchedPile(bench, "北 1"), stacked(), set()

    def note():
        now = pile.now()
        sentences.update([*now.reasons, now.why_no_volume or "", *(each.unusable or "" for each in now.cameras)])

    def worn(log):
        return [STAINED, replace(STAINED, broken=True), replace(FRESH, crack=Crack.OPEN), None][logs.index(log) % 4]

    pile.look(NIGHT, 3, every_s=DAY_S)
    note()
    for change in (
        lambda: pile.look(seen(logs), 3, every_s=DAY_S // 3),
        lambda: pile.describe(log_length_m=4, arrived_on=date(2023, 11, 1)),
        lambda: pile.calibrate(ByScale(mm_per_pixel=(5, 5))),
        lambda: pile.look(seen(logs, worn), 5, every_s=DAY_S),
        lambda: pile.describe(felled_on=date(2023, 1, 1)),
        lambda: [pile.look(seen(each, worn), 3) for each in (logs[:45], logs)],
        lambda: pile.look(seen(logs[:20], hidden=(Box(0, 0, 300, 600),)), 6, every_s=DAY_S),
        lambda: pile.look(seen(logs[:6], view_id=2), 3),
        lambda: pile.look(seen(logs), 3, node="b"),
        lambda: pile.review(later_s=DAY_S),
    ):
        change()
        note()
    alerts = api.get("/api/v1/alerts").json()["items"]
    assert {alert["kind"] for alert in alerts} == {*AlertKind} - {AlertKind.NODE_TROUBLE, AlertKind.REPORTS_LOST}
    assert left_in_english(sentences | {alert["message"] for alert in alerts}) == []


def test_every_length_of_time_in_an_alert_is_translated():
    silences = [f"The node a at b has not been heard for {duration(60_000 * each)}." for each in (1, 5, 200, 5000)]
    assert left_in_english(silences) == []


def test_a_nodes_troubles_its_alerts_and_the_checkup_are_translated(bench, pile, api):
    bench.enrol("b", place="北")
    bench.enrol("c", place="北")
    bench.reports("c", {1: b"not a report"})
    bench.deliver("c", b"forged")
    models = [
        wire.ModelState(stage="ROLLED_BACK", fault="it does not fit into memory"),
        wire.ModelState(stage="FETCHING", fault="it cannot be stored: No space left on device"),
    ]
    ill = {"disk_free_bytes": 10**6, "temperature_c": 90, "seen_frames": 5, "missed_frames": 5, "dropped_through": 7}
    ill |= {"fault": "camera 0: has ended its stream", "orders_fault": "c.orders cannot be written: Permission denied"}
    bench.heartbeat("c", 1, models=models, clock_offset_ms=9000, **ill)
    pile.review(later_s=2)
    alerts = [alert["message"] for alert in api.get("/api/v1/alerts").json()["items"]]
    with bench.database.reading() as db:
        troubles = [each for own in troubles_of(db, enrolled(db), pile.now_ms).values() for each in own]
    assert (len(alerts), len(troubles)) == (2, 12)
    checks = [(each.what, each.found, each.fix) for each in check_aggregator(bench.database.folder)]
    sentences = [text for each in (alerts, *troubles, *checks) for text in each]
    assert left_in_english(sentences, "c.orders", bench.database.name, str(bench.database.folder)) == []


def test_the_notes_of_an_enrolment_are_translated(line, api):
    notes = api.post("/api/v1/nodes", json={"name": "c", "line": "North", "source": "0"}).json()["notes"]
    assert (len(notes), left_in_english(notes, "top")) == (2, [])


def test_a_brokers_fault_is_translated():
    broker = Broker.at("mqtt://127.0.0.1:1883")
    checks = [broker_fault(broker, trouble, "") for trouble in ("", "no broker speaks TLS", "cannot reach the broker")]
    sentences = [text for check in checks for text in (check.found, check.fix)]
    assert left_in_english(sentences, broker.url, "mqtts", "mqtt", "Wi") == []


def test_every_fault_of_a_field_is_translated():
    context = dict.fromkeys(["gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length"], 2.0)
    context |= {"expected": "'1', '2' or '3'", "expected_tags": "'1', '2'", "discriminator": "'method'"}
    context |= {"error": "must be printable text"}
    paths = [(), ("log_length_m",), ("shifts", 0, "starts"), ("prices_per_m3", "Special")]
    body = {"log_length_m": 0, "shifts": [{"starts": ""}], "prices_per_m3": {"Special": 0}}
    faults = [{"type": kind, "loc": ("body", *path), "ctx": context} for path, kind in product(paths, WORDS)]
    sentences = [in_plain_words(faults[at : at + size], body) for size in (1, 20) for at in range(len(faults))]
    assert left_in_english(sentences, "true", "false") == []


REFUSED = [
    ("GET", "piles/99", None),
    ("GET", "nodes/x", None),
    ("GET", "boards/99", None),
    ("GET", "lots/99", None),
    ("GET", "availability?since=2999-01-01T00:00:00Z", None),
    ("POST", "alerts/99/acknowledge", None),
    ("POST", "piles", {"name": "North"}),
    ("POST", "piles", {"name": "x", "felled_on": "2199-01-01"}),
    ("POST", "piles", {"name": " ", "log_length_m": 99, "arrived_on": "1900-01-01", "species": "\x00"}),
    ("POST", "nodes", {"name": "a b", "pile": "x", "source": "0"}),
    ("POST", "nodes", {"name": "a", "pile": "North", "source": "0"}),
    ("POST", "nodes", {"name": "x", "pile": "x", "source": "0", "face": "top"}),
    ("POST", "nodes", {"name": "x", "source": "0"}),
    ("POST", "nodes", {"name": "x", "pile": "x", "source": "rtsp://"}),
    ("PATCH", "nodes/a/settings", {"look_interval_s": -1, "min_confidence": 2}),
    ("PATCH", "nodes/a/settings", {"join": "frames"}),
    ("PUT", "nodes/a/calibration", {"method": "distance", "points": [[1, 1], [2, 2]], "distance_mm": 1000}),
    ("PUT", "nodes/a/calibration", {"method": "scale", "mm_per_pixel": [500, 500]}),
    ("PUT", "nodes/a/calibration", {"method": "marker", "marker_mm": 200}),
    ("PUT", "nodes/a/polygon", {"points": [[0, 0], [1, 1], [2, 2]]}),
    ("POST", "models?name=x", b"no model"),
    ("POST", "lots", {"since": "2199-01-01T00:00:00Z"}),
    ("POST", "lots", {"prices_per_m3": {"1": 3}}),
    ("POST", "lots", {"prices_per_m3": {"X": 3}}),
    ("POST", "lots", {"line": "x"}),
    ("POST", "lots/1/pack", {}),
    ("POST", "sorters", {"name": "a b"}),
    ("POST", "tokens", {"name": "admin", "role": "admin"}),
    ("POST", "tokens", {"name": "x", "role": "admin", "password": "1"}),
    ("DELETE", "tokens/admin", None),
    ("PATCH", "settings", {"time_zone": "x", "shifts": [{"name": "x", "starts": "06:01"}]}),
    ("POST", "piles/import", b""),
    ("POST", "piles/import", b"a,b"),
    ("POST", "piles/import", "楞垛,材长,采伐日期,单价\n甲,99,5,x\n甲,x,01/02/2023,-1\n,4,,\n乙,4,,1,1\n".encode() * 3),
    ("POST", "rules", b"\xff"),
]


def test_the_apis_refusals_are_translated(bench, line, api):
    WatchedPile(bench, "North pile").look(seen(stacked()))
    api.post("/api/v1/piles", json={"name": "North"})
    line.sees("top", "1", 1)
    details = []
    for method, path, body in REFUSED:
        answer = api.request(method, f"/api/v1/{path}", **{"content" if isinstance(body, bytes) else "json": body})
        assert answer.is_client_error, path
        details.append(answer.json()["detail"])
    names = "North pile", "North", "admin", "softwood", "rtsp", "https", "http", "Asia/Shanghai", "Europe/Stockholm"
    assert left_in_english(details, *names, "xlsx") == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[4, 8, 12,", "[8, 4, 12,", "第 2 个 limit：most：低等级的限度不能严于高等级；请把最高等级列在最前"),
        ("[4, 8, 12,", "[4, 8,", "第 2 个 limit：most：4 个等级须各有一项，现有 3 项"),
        ("join_under_mm = 3", "join_under_mm = -3", "第 4 个 limit 的 join_under_mm：不能小于 0"),
        ("reject =", "rejet =", "rejet：不是有效的键；是否想写 reject？"),
        ('name = "softwood"', "", "name：必须填写"),
    ],
)
def test_a_rule_files_fault_keeps_its_keys_as_they_are_written(old, new, expected):
    with pytest.raises(UserError) as refusal:
        RuleSet.parsed(SHIPPED["softwood"].read_text().replace(old, new).encode(), "the rule file")
    assert chinese(str(refusal.value)) == f"规则文件：{expected}"


def test_a_list_of_piles_can_be_headed_by_the_dashboards_own_words():
    english = "Pile", "Place", "Species", "Log length (m)", "Felled on", "Arrived on", "Price per m³"
    headings = [LABELS[each] for each in (*english, "Bark thickness (mm)", "being sawn")]
    read = read_pile_list(f"{','.join(headings)}\n甲,东区,红松,4,2023-01-02,2023-01-09,900,8,是".encode())
    assert (read.ignored_columns, read.piles["甲"].price_per_m3, read.piles["甲"].being_sawn) == ([], 900, True)
