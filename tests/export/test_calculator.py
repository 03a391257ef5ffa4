import json
import shutil
import time

import numpy as np
import pytest
from browser import Browser

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetWarning, export
from credenet._export import export as exporting

SCRIPT = "</script><img src=x onerror=window.hit=1>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed.")
    opened = Browser(program, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


def settled(browser, expression):
    while browser.ask("document.getElementById('curves').ariaBusy") == "true":
        time.sleep(0.02)
    return browser.ask(expression)


def test_every_sample_model_gives_its_own_answers(browser, model, rows, check_answers, tmp_path):
    export(model, tmp_path / "m.html")
    browser.open(tmp_path / "m.html", 900)
    table, _ = rows
    answers = browser.ask(f"predict({json.dumps(model._read(table).T.tolist())})")
    shape = model.predict_distribution(table).interval()[0].shape
    check_answers(
        model, table, {name: np.transpose(v).reshape(shape) for name, v in answers.items()}
    )


def test_typing_moves_the_answer_and_the_curves_and_text_stays_text(browser, rng, tmp_path):
    X = {SCRIPT: rng.uniform(0, 10, 90), "site": rng.choice([SCRIPT, "b"], 90)}
    y = np.where(X[SCRIPT] + rng.normal(size=90) > 5, SCRIPT, "no")
    model = BayesianMLPClassifier(hidden_layer_sizes=(3,), effort=0.1).fit(X, y)
    export(model, tmp_path / "m.html")
    browser.open(tmp_path / "m.html", 360)
    curves = settled(browser, "document.getElementById('curves').innerHTML")
    assert browser.ask("document.getElementById('cautions').textContent") == ""

    browser.call("Input.dispatchKeyEvent", type="keyDown", key="Tab", windowsVirtualKeyCode=9)
    browser.call("Input.insertText", text="12")
    assert settled(browser, "document.getElementById('curves').innerHTML") != curves
    site = browser.ask("document.getElementById('field-1').selectedOptions[0].textContent")
    belief = model.predict_distribution({SCRIPT: [12], "site": [site]})
    shown = browser.ask("[...document.querySelectorAll('.result strong')].map(e => e.textContent)")
    assert [float(text[:-1]) for text in shown] == pytest.approx(100 * belief.proba[0], abs=0.06)
    cautions = browser.ask("document.getElementById('cautions').textContent")
    assert f"{SCRIPT} is outside its training range" in cautions
    assert browser.ask("[window.hit, document.images.length]") == [None, 0]
    assert browser.ask("document.documentElement.scrollWidth") <= 360
    assert [url for url in browser.requests if not url.startswith(("file:", "data:"))] == []


def test_a_thinned_page_says_how_far_the_answers_move(rng, tmp_path, monkeypatch):
    X = rng.normal(size=(50, 3))
    model = BayesianMLPRegressor(hidden_layer_sizes=(16, 16), effort=0.3, noise="constant")
    export(model.fit(X, X[:, 0] + rng.normal(size=50)), tmp_path / "whole.html")
    monkeypatch.setattr(
        exporting, "_PAGE_BYTES", most := 0.8 * (tmp_path / "whole.html").stat().st_size
    )
    with pytest.warns(
        CredenetWarning, match=r"keeps \d+ of .* departs from the model.s typically by"
    ):
        export(model, tmp_path / "thin.html")
    assert (tmp_path / "thin.html").stat().st_size <= most
    assert "To stay small" in (tmp_path / "thin.html").read_text(encoding="utf-8")
