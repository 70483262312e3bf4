"""Fitting and predicting quality."""

# ruff: noqa: RUF001

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from aggregator.language.sentences import translated
from aggregator.quality import statistics, training
from aggregator.quality.choosing import Wanted, choose
from aggregator.quality.fitting import NO_TARGET, fit
from aggregator.quality.model import Model
from aggregator.quality.plot import plot
from aggregator.quality.predicting import predict, predict_average
from aggregator.store.settings import Language
from protocol.errors import InputError, SetupError
from tests.support.properties import HEADER, as_csv, pieces

THE_PAPERS = "试件,抗弯强度,弹性模量,顺纹抗压强度,冲击韧性,天然耐久性\n"
THE_PAPERS += "甲,100,14,60,90,强耐腐\n乙,50,8,30,40,不耐腐\n丙,75,14,30,90,不耐腐\n丁,100,,30,,\n戊,,14,,,"


@pytest.fixture(scope="module")
def model():
    return fit(choose(as_csv(pieces(160)), Wanted()), "made up")


def in_chinese(sentence, *names):
    kept = "|".join([*map(re.escape, names), "[MG]Pa", "kg/m³"])
    return not re.search("[a-z]{2}", re.sub(kept, "", translated(sentence, Language.CHINESE)))


def test_the_network_follows_a_curve_that_the_plain_alternatives_cannot(model):
    found = model.cross_validation
    assert (model.method, [each.hidden_size for each in found.search]) == ("network", list(range(3, 13)))
    assert found.hidden_size == min(found.search, key=lambda each: each.rms_error).hidden_size
    assert 0.9 < found.network.rms_error < 1.6 and found.linear.rms_error > 6  # the noise is 1


def test_errors_and_intervals_hold_for_new_pieces(model):
    new = pieces(2000, seed=1)
    made = predict(Model.parsed(model.model_dump_json().encode(), "saved"), as_csv(new), "new").pieces
    pairs = [(piece, truth) for piece, truth in zip(made, new[:, 3], strict=True) if not piece.outside]
    assert 0.85 < np.mean([piece.low <= truth <= piece.high for piece, truth in pairs]) < 0.96
    missed = np.mean([abs(piece.value - truth) / truth for piece, truth in pairs])
    assert missed == pytest.approx(model.cross_validation.network.mean_relative_error, rel=0.2)
    assert len(pairs) > 1850 and sum(piece.unusual for piece in made) < 20


def test_no_piece_has_a_say_in_its_own_cross_validated_value(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 5)
    rows, folds = pieces(30), np.arange(30) % 2
    one, other = (
        np.array(training.train(training.Job(inputs=rows[:, :3].tolist(), targets=it, folds=folds)).held_out)
        for it in (rows[:, 3], np.where(folds, rows[:, 3], rows[::-1, 3]))
    )
    assert (one == other).tolist() == (folds == 0).tolist()


def test_a_piece_that_is_listed_twice_stays_in_one_fold():
    folds = statistics.folds_of(np.vstack([pieces(30)] * 2))
    assert folds[:30].tolist() == folds[30:].tolist() and np.bincount(folds).tolist() == [12] * 5


def test_an_interval_widens_where_the_misses_do():
    chance = np.random.default_rng(0)
    predicted = chance.uniform(10, 100, 3000)
    spread = statistics.spread_of(predicted, predicted * chance.normal(1, 0.1, 3000))
    assert spread(np.array([30, 90])) == pytest.approx([1.645 * 3, 1.645 * 9], rel=0.1)


def test_other_words_units_and_order_give_the_same_values(model):
    english = predict(model, as_csv([[80, 10, 500, 0]]), "").pieces[0]
    for text in "密度/(g·cm⁻³);弹性模量（MPa）;抗弯强度（kPa）\n0,5;10000;80000", "MOR,MOE,Density\n80,10000,0.5":
        made = predict(model, text.encode(), "")
        assert (made.pieces[0].value, made.outcome.outside) == (english.value, 0)
        assert all(in_chinese(note, "Density", "g/cm³", "g·cm", "kPa") for note in made.outcome.notes)


def test_pieces_unlike_those_seen_are_flagged_and_one_that_lacks_an_input_has_no_value(model):
    made = predict(model, as_csv([[80, 10, 500, 0], [80, 10, 900, 0], [115, 6, 500, 0], [80, "", 500, 0]]), "")
    assert [(each.outside, each.unusual, each.missing, each.value is None) for each in made.pieces] == [
        ([], False, [], False),
        (["Density (kg/m3)"], False, [], False),
        ([], True, [], False),
        ([], False, ["MOE (GPa)"], True),
    ]
    assert (made.outcome.outside, made.outcome.incomplete, made.outcome.without_value) == (2, 1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("MOR,Density\n80,500", r'no column holds "MOE \(GPa\)"'),
        ("MOR,MOE,Density\n80,1450000,500", "seems to be in another unit"),
        ("MOR (t/ft2),MOE,Density\n80,10,500", "cannot be turned into MPa"),
        ("MOR,MOE dyn,MOE stat,Density\n80,10,9,500", r"several columns .* B \(MOE dyn\), C"),
    ],
)
def test_a_table_that_does_not_suit_the_model_is_refused(model, text, cause):
    with pytest.raises(InputError, match=cause) as refused:
        predict(model, text.encode(), "")
    assert in_chinese(str(refused.value), "Density", "t/ft2", "dyn", "stat")


def test_without_a_target_the_value_is_the_papers_weighted_average_and_it_says_so():
    made = predict_average(THE_PAPERS.encode(), "")
    # 丙: 0.2 * 0.5 + 0.1 + 0.2. 丁 has half of the weight: 0.2 / (0.2 + 0.3).
    assert [(each.value, each.low) for each in made.pieces] == [(it, None) for it in (1, 0, 0.4, 0.4, None)]
    assert made.outcome.warnings == [NO_TARGET] and made.pieces[3].missing == ["弹性模量", "冲击韧性", "天然耐久性"]
    assert all(map(in_chinese, made.outcome.warnings + made.outcome.notes))


def test_by_default_only_known_properties_are_inputs_and_any_column_can_be_named():
    content = as_csv(np.column_stack([rows := pieces(30), rows[:, 0] * 2]), f"{HEADER},Breaking load")

    def chosen(*wanted):
        found = choose(content, Wanted(*wanted))
        return found.target and found.target.heading.name, [each.heading.name for each in found.inputs]

    assert chosen("抗弯强度") == ("Bending strength (MPa)", ["MOE (GPa)", "Density (kg/m3)"])
    assert chosen(None, ["breaking load, D"]) == ("Quality", ["Breaking load", "Density (kg/m3)"])
    assert chosen(None, [], True) == (None, ["Bending strength (MPa)", "MOE (GPa)"])


@pytest.mark.parametrize(
    ("content", "wanted", "cause"),
    [
        (as_csv(pieces(19)), Wanted(), "needs 20 different pieces .* has 19"),
        (as_csv([*pieces(10)] * 3), Wanted(), "has 10"),
        (as_csv(pieces(30)), Wanted("MOE", ["stiffness"]), "is the target"),
        (as_csv(pieces(30)), Wanted("X1"), 'no column holds "X1"'),
        (as_csv(pieces(30)), Wanted("MOE", average=True), "one or the other"),
        (b"MOR,Quality\n1,A\n2,B", Wanted(), "does not hold numbers"),
        (b"MOR,Quality\n1,5\n2,5", Wanted(), "the same for every piece"),
        (b"x,Quality\n1,5\n2,6", Wanted(), "name the inputs"),
        (b"MOR,MOE\n50,9", Wanted(), "cannot be compared"),
        (b"MOR,MOE\n", Wanted(), "no pieces"),
        (b"x,y\n1,2", Wanted(), "a column headed with a property"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_fitted_is_refused_in_either_language(content, wanted, cause):
    with pytest.raises(InputError, match=cause) as refused:
        fit(choose(content, wanted), "")
    assert in_chinese(str(refused.value), *HEADER.split(","), "xlsx")


def test_a_network_that_does_worse_than_the_linear_fit_does_not_predict(model):
    def poorly(job):
        return training.Trained(network=model.learnt.network, search=model.cross_validation.search, held_out=[1] * 30)

    rows = pieces(31)
    rows[:, 3] = 2 * rows[:, 0]
    fitted = fit(choose(as_csv([*rows[:30], [50, 7, 500, ""]]), Wanted()), "", poorly)
    assert (fitted.method, predict(fitted, as_csv([[80, 10, 500, 0]]), "").pieces[0].value) == ("linear", 160)
    assert "linear fit" in fitted.warnings[0] and "left out: 1, in rows 32" in fitted.notes[0]
    assert all(map(in_chinese, fitted.warnings + fitted.notes))


@pytest.mark.parametrize(
    "damage",
    [
        lambda it: it["learnt"]["network"]["hidden_weights"][0].pop(),
        lambda it: it["learnt"]["network"].update(output_bias=float("nan")),
        lambda it: it["learnt"]["network"].update(hidden_biases=[0] * 1000),
        lambda it: it["learnt"]["predicted"].pop("linear"),
        lambda it: it["inputs"].pop(),
        lambda it: it["inputs"][0].update(low=it["inputs"][0]["high"]),
        lambda it: it.update(learnt=None),
        lambda it: it.update(format=2),
    ],
)
def test_a_damaged_model_is_refused(model, damage):
    damage(saved := model.model_dump(mode="json"))
    with pytest.raises(SetupError, match=r"^saved: (not a model|written by a later)"):
        Model.parsed(json.dumps(saved).encode(), "saved")


def test_the_plot_has_a_dot_for_each_piece_and_method_and_keeps_a_heading_as_text(model):
    hostile = model.model_copy(update={"target": model.target.model_copy(update={"name": '"><script>&'})})
    drawn = ElementTree.fromstring(plot(hostile))
    assert [dots for each in drawn.iter() if (dots := each.get("d", "").count("h.1"))] == [160] * 3
    assert {"BP network", "Linear fit", "Weighted average", 'Measured: "><script>&'} <= set(drawn.itertext())


def test_the_real_tables_load_as_they_are_and_no_column_from_the_breaking_test_is_an_input(material):
    spruce = choose((material / "data/properties/spruce-lamellae.csv").read_bytes(), Wanted("bending strength"))
    assert [each.heading.name for each in spruce.inputs] == ["MOE", "Density", "max_knot"]
    assert spruce.table.names[:2] == ["1.1", "1.10"]
    found = fit(spruce, "").cross_validation
    assert found.network.mean_relative_error < min(0.108, found.linear.mean_relative_error)
    species = predict_average((material / "data/properties/species.xlsx").read_bytes(), "")
    assert (len(species.pieces), sum(not each.missing for each in species.pieces)) == (245, 106)
