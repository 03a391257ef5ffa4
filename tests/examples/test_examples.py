"""Each example runs, draws its picture, and shows what its docstring says that it does."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


def numbers(pattern, output):
    return [float(text) for text in re.findall(pattern, output)]


def effect(_, names):
    lower, upper = names["effect"].interval(0.99)
    assert names["raw"] < 0 < lower < names["TRUE_EFFECT"] < upper


def error_bars(output, _):
    in_gap, among_rows = numbers(r"model ± ([\d.]+)", output)
    assert in_gap > 3 * among_rows


def experiments(_, names):
    yields = names["true_yield"](names["runs"])
    assert yields[30:].max() > max(90, yields[:30].max())


def inverse_problem(output, _):
    bell, mixture = numbers(r"NLL (\S+)", output)
    assert mixture < bell - 0.4


def overfitting(output, names):
    fixed, inferred = numbers(r": ([\d.]+) from", output)
    assert inferred < 0.8 * fixed
    assert names["comparison"].best.hidden_layer_sizes not in ((), (1,))


def prior_functions(_, names):
    smooth, rough = (ax.lines[0].get_ydata() for ax in names["figure"].axes[:2])
    assert abs(rough[1:] - rough[:-1]).sum() > 2 * abs(smooth[1:] - smooth[:-1]).sum()


def screening(output, _):
    as_trained, corrected, with_costs = numbers(r"cost ([\d.]+)", output)
    assert with_costs < 0.7 * min(as_trained, corrected)


def surrogate(_, names):
    relevance, chances = names["model"].relevance_, names["chances"]
    assert min(relevance, key=relevance.get) == "room_°C"
    # By the beam's formula, the limit is met from a height of 52.0 mm.
    assert chances[0] < 0.3
    assert chances[-1] > 0.9


def tolerances(output, _):
    nominal, scattered, truth, _, best, its_truth = numbers(r"(\d\.\d{3})", output)
    assert nominal > truth + 0.1
    assert abs(scattered - truth) < 0.05 > abs(best - its_truth)
    assert its_truth > truth + 0.05


def true_posterior(output, _):
    few, many = numbers(r": ([\d.]+) from", output)
    assert many < min(few, 0.05)


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_an_example(script, tmp_path, monkeypatch, capsys):
    pyplot.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path / "pictures")])
    names = runpy.run_path(str(script), run_name="__main__")
    pyplot.close("all")
    (picture,) = (tmp_path / "pictures").iterdir()
    assert pyplot.imread(picture).std() > 0.02
    globals()[script.stem](capsys.readouterr().out, names)
