import json

import lxml.html
import numpy as np
import pytest

from crfrank import CRFRanker, InputError, ablate, benchmark, cross_validate, sweep
from crfrank.experiments.curves import learning_curve
from crfrank.experiments.plans import Plan
from crfrank.formats.read import read_dataset

SETS = [["A.x"], ["A.y", "B"], ["B"], ["A.x", "B"]]


def write_rows(path, count, seed=0):
    """`first` and `second` each tell half of the set, with some noise; `noise` tells nothing."""
    random = np.random.default_rng(seed)
    with path.open("w") as stream:
        for kind, other, noise in random.integers(4, size=(count, 3)).tolist():
            features = [f"first:half={kind // 2}", f"second={kind % 2}", f"noise={noise}"]
            labels = SETS[kind if random.random() < 0.85 else other]
            print(json.dumps({"labels": labels, "features": features}), file=stream)
    return path


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("rows") / "rows.jsonl", 160)


@pytest.fixture
def answer(run, rows):
    def answer(command, *options):
        done = run(command, rows, "--folds", 3, "--json", *options)
        assert done.status == 0, done.err
        return json.loads(done.out)

    return answer


def by_hand(rows, **settings):
    """Equal on the same folds, with nothing but fit and predict."""
    data, right = read_dataset(rows), 0
    for train, test in Plan.folds(data, 3).splits:
        model = CRFRanker(**settings).fit(data[train].instances, data[train].gold)
        pairs = zip(model.predict(data[test].instances), data[test].gold, strict=True)
        right += sum(set(predicted) == set(gold) for predicted, gold in pairs)
    return right / len(data)


def test_cv_scores_each_row_by_a_model_that_did_not_see_it(answer, rows):
    scores = answer("cv", "--l2", 20)
    assert set(scores) == {
        "n",
        "dice",
        "equal",
        "micro_f1",
        "macro_f1",
        "labels",
        "precision_at",
        "average_precision",
    }
    assert list(scores["labels"]) == ["A", "A.x", "A.y", "B"]
    assert scores["equal"][-1] == pytest.approx(by_hand(rows, l2=20))
    assert answer("cv", "--l2", 20, "--jobs", 1) == scores


def test_python_gives_what_the_commands_give(answer, rows):
    data, model = read_dataset(rows), CRFRanker()
    scores = cross_validate(model, data, folds=3, seed=4, primary=True).scores
    assert scores.to_json() == answer("cv", "--seed", 4, "--primary")
    assert cross_validate(model, Plan.folds(data, n_folds=3)).scores.to_json() == answer("cv")
    assert sweep(model, data, folds=3).held_out == answer("sweep")["held_out"]
    assert learning_curve(model, data, folds=3).to_json() == answer("curve")
    for result, printed in [
        (benchmark(data, folds=3, l2=5), answer("benchmark", "--l2", 5)["systems"]),
        (ablate(model, data, folds=3, vary="no*"), answer("ablate", "--vary", "no*")["settings"]),
    ]:
        dice = {name: outcome.scores.dice for name, outcome in result.outcomes.items()}
        assert dice == {name: row["dice"] for name, row in printed.items()}


def test_cross_validation_reads_labels_as_the_model_does(rows):
    data = read_dataset(rows)
    flat = cross_validate(CRFRanker(separator=None), data, folds=2).scores
    assert list(flat.labels) == ["A.x", "A.y", "B"]
    declared = cross_validate(CRFRanker(taxonomy=["A.x", "A.y", "B", "C"]), data, folds=2)
    assert "C" in declared.taxonomy.declared


def test_keywords_that_would_do_nothing_are_refused(rows):
    data = read_dataset(rows)
    with pytest.raises(InputError, match="takes no `folds=`"):
        cross_validate(CRFRanker(), Plan.folds(data), folds=3)
    with pytest.raises(InputError, match="takes `fold=`"):
        benchmark(data, fold=3)


def test_groups_do_not_leak_between_folds(run, tmp_path):
    path = tmp_path / "rows.jsonl"
    records = [{"group": n, "labels": ["ab"[n % 2]], "features": [f"f{n}"]} for n in range(12)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records * 4))
    assert json.loads(run("cv", path, "--folds", 3, "--json").out)["equal"][0] <= 0.5


def test_the_sweep_agrees_with_a_model_at_each_bias(answer, rows):
    swept = answer("sweep", "--range", -4, 4, "--steps", 3)
    assert swept["curve"]["bias"] == [-4, 0, 4]
    assert swept["curve"]["equal"] == pytest.approx([by_hand(rows, bias=b) for b in (-4, 0, 4)])


def test_a_bias_is_scored_on_rows_that_did_not_choose_it(run, tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "noise.jsonl"
    records = [
        {"labels": SETS[random.integers(4)], "features": list(random.normal(size=8))}
        for _ in range(60)
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    swept = json.loads(run("sweep", path, "--folds", 4, "--steps", 5000, "--json").out)
    assert swept["held_out"]["dice"] < max(swept["curve"]["dice"])


def test_the_benchmark_has_every_system_and_an_interval_for_each(answer, rows):
    systems = answer("benchmark")["systems"]
    assert list(systems) == [
        *("random", "most frequent set", "greedy", "one-vs-all"),
        *("CRF", "CRF+bias", "CRF expected Dice", "CRF tuned"),
    ]
    assert systems["CRF"]["equal"][-1] == pytest.approx(by_hand(rows))
    gap = systems["random"]["difference"]["dice"]
    expected = systems["random"]["dice"][-1] - systems["one-vs-all"]["dice"][-1]
    assert gap["low"] < gap["mean"] == pytest.approx(expected)
    assert gap["high"] < 0
    fixed = answer("benchmark", "--tune", "none", "--bias", 4)["systems"]
    assert "CRF tuned" not in fixed
    assert fixed["CRF+bias"]["equal"][-1] == pytest.approx(by_hand(rows, bias=4))


def test_ablation_finds_the_groups_that_matter(answer):
    settings = answer("ablate", "--base", "first")["settings"]
    assert list(settings) == [
        *("base", "base + second", "base + noise", "all", "all but second", "all but noise")
    ]
    gap = {
        name: row["difference"]["equal"] for name, row in settings.items() if "difference" in row
    }
    assert gap["base + second"]["low"] > 0.2 > gap["base + noise"]["high"]
    assert gap["all but second"]["high"] < -0.2 < gap["all but noise"]["low"]


def test_the_curve_ends_at_cross_validation(answer):
    curve = answer("curve", "--shares", "3%,1", "--show-labels", "y")
    assert list(curve["scores"]) == ["Dice", "equal", "F1 A.y"]
    assert curve["scores"]["equal"][0] < curve["scores"]["equal"][1] == answer("cv")["equal"][-1]


def test_a_test_file_is_checked_against_the_training_file(run, rows, tmp_path):
    test = tmp_path / "test.jsonl"
    test.write_text('{"labels": ["B", "Z"], "features": ["first:half=1", "second=0"]}\n')
    done = run("cv", rows, "--test", test, "--json")
    assert done.err.count("'Z'") == 1
    assert json.loads(done.out)["dice"][-1] == pytest.approx(2 / 3)
    test.write_text('{"labels": ["B"], "features": ["other"]}\n')
    assert "shares no feature" in run("cv", rows, "--test", test).err


@pytest.mark.parametrize(
    "command", [["benchmark", "--tune", "none"], ["curve", "--shares", "1%,1"]]
)
def test_labels_may_be_rare_and_come_late(run, tmp_path, command):
    records = [{"labels": ["a", "b"] * (n > 77), "features": [f"f{n > 77}"]} for n in range(80)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert run(*command, tmp_path / "rows.jsonl", "--folds", 2).status == 0


def test_primary_uses_the_first_label_alone(answer):
    scores = answer("cv", "--primary")
    assert sum(scores["labels"][name]["support"] for name in "AB") == scores["n"]
    assert scores["dice"] == scores["equal"]


@pytest.mark.parametrize("command", ["cv", "sweep", "benchmark", "ablate"])
def test_a_report_has_the_bias_curve_calibration_and_mistakes(run, rows, tmp_path, command):
    path = tmp_path / "report.html"
    assert run(command, rows, "--folds", 2, "--tune", "none", "--report", path).status == 0
    page = lxml.html.parse(path)
    assert {"Bias sweep", "Calibration"} <= set(page.xpath("//img/@alt"))
    assert page.xpath("//table[contains(@class, 'confusion')]")
    assert "second=" in page.xpath("//article/p")[0].text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cv", "--learner", "greedy", "--bias", 1], "--bias does not apply"),
        (["cv", "--combinations", "some"], "--combinations takes"),
        (["cv", "--select", "first"], "GROUP=N"),
        (["cv", "--show-labels", "Q"], "no tested row has the label 'Q'"),
        (["sweep", "--decode", "dice"], "tries every bias itself"),
        (["sweep", "--range", 2, 1], "the lower one first"),
        (["sweep", "--plot", "plot.bmp"], ".svg, .png or .pdf"),
        (["ablate", "--base", "third"], "no feature group 'third'"),
        (["ablate", "--base", "*"], "none is left"),
        (["curve", "--shares", "half"], "--shares takes"),
        (["curve", "--shares", "2"], "at most 1"),
    ],
)
def test_a_bad_option_gets_one_line(run, rows, arguments, cause):
    done = run(arguments[0], rows, *arguments[1:])
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert cause in done.err


def test_a_report_never_replaces_the_data(run, rows, tmp_path):
    (tmp_path / "rows.html").symlink_to(rows)
    assert "also an input" in run("cv", rows, "--report", tmp_path / "rows.html").err
