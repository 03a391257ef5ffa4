import datetime
import hashlib
import json
import re
import shutil

import numpy as np
import polars as pl
import pytest
from browser import Browser, Firefox
from model_files.make_samples import SAMPLES

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetWarning, export, load
from credenet._export import page as exporting
from credenet._export.made_up import made_up_rows
from credenet._fitted.novelty.model import NOVEL

SCRIPT = "</script><img src=x onerror=window.hit=1>"
QUICK = {"hidden_layer_sizes": (3,), "method": "evidence", "effort": 0.1}
# The page is ready once its script has run and nothing is busy.
SETTLED = """new Promise(function check(done) {
  const isReady = document.querySelectorAll('[aria-busy=false]').length === 2;
  const then = isReady ? () => requestAnimationFrame(() => setTimeout(done)) : () => check(done);
  setTimeout(then, 5);
})"""


def launched(kind, name, tmp_path_factory):
    if (program := shutil.which(name)) is None:
        pytest.skip(f"{name} is not installed.")
    opened = kind(program, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    yield from launched(Browser, "chromium", tmp_path_factory)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    yield from launched(Firefox, "firefox-esr", tmp_path_factory)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A regressor and a classifier of one table, each with its page."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("pages")
    load_ = rng.uniform(800, 1135, 150)
    X = pl.DataFrame(
        {
            "load": load_,
            "twin": load_ / 100 + rng.normal(0, 0.05, 150),
            "visits": np.r_[6, rng.poisson(0.5, 149).clip(0, 4)],
            "at": [datetime.time(hour, 30) for hour in rng.integers(24, size=150)],
            SCRIPT: rng.choice([SCRIPT, "b"], 150),
        }
    )
    y = load_ / 50 + X["visits"] + X["at"].dt.hour() / 4 + rng.normal(size=150)
    models = {
        "numbers": BayesianMLPRegressor(**QUICK).fit(X, y.alias("strength")),
        "classes": BayesianMLPClassifier(**QUICK).fit(
            X, pl.Series("grade", np.digitize(y, [21, 24]))
        ),
    }
    for name, model in models.items():
        export(model, folder / f"{name}.html")
    return {name: (model, folder / f"{name}.html") for name, model in models.items()}


def settled(browser, expression):
    return browser.ask(f"{SETTLED}.then(() => {expression})")


def text_of(browser, name):
    return settled(browser, f"document.getElementById('{name}').textContent")


def figures(browser, name="answer"):
    shown = settled(
        browser, f"[...$('{name}').querySelectorAll('.result strong')].map(e => e.textContent)"
    )
    return [float(text.strip("<>%").replace(",", "")) for text in shown]


def retype(browser, field, text):
    browser.ask(
        f"($('field-{field}').focus(), $('field-{field}').select(), document.execCommand('delete'))"
    )
    browser.type(text)


def typed(browser, model):
    """What the model says of the fields' contents."""
    values = settled(browser, "[...$('fields').elements].map(e => e.value)")
    return model.predict_distribution(
        {k: [v] for k, v in zip(model.feature_names_in_, values, strict=True)}
    )


def test_every_sample_model_gives_its_own_answers(chromium, model, rows, check_answers, tmp_path):
    export(model, tmp_path / "m.html")
    chromium.open(tmp_path / "m.html", 900)
    table, _ = rows
    columns = [*model._read(table).T.tolist(), [1.0] * len(table)]
    answers = chromium.ask(f"interpreter(model)({json.dumps(columns)})")
    belief = model.predict_distribution(table)
    answers = {
        name: np.transpose(v).reshape(belief.interval()[0].shape) for name, v in answers.items()
    }
    if not hasattr(model, "classes_"):
        assert answers.pop("survival") == pytest.approx(belief.survival(1.0), abs=1e-5)
    check_answers(model, table, answers)


def test_each_text_gives_the_right_value_or_an_objection(chromium, made):
    chromium.open(made["numbers"][1], 900)
    numbers = {"2,5": 2.5, "\u22125": -5, " 1e3 ": 1000, ".5": 0.5, "0,125": 0.125, "1.138": 1.138}
    numbers |= {
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1 234": 1234,
        "1,234,567": 1234567,
        "\uff15": 5,
    }
    numbers |= dict.fromkeys(
        ["1/2", "<5", "forty", "1,138", "5²", "0x10", "1e999", "2 5", "5-", "5%"]
    )
    numbers |= dict.fromkeys(
        ["1,2,3", "1.2.3", "1,234,5", "Infinity", "-", "3 kg", "1_000", "12,34.5"]
    )
    times = {
        "6:00": 0.25,
        "18:00:00": 0.75,
        "6:00 pm": 0.75,
        "12:00 AM": 0,
        "25:00": None,
        "6": None,
    }
    dates = {
        "1970-01-02": 1,
        "1970/1/3 12:00": 2.5,
        "1970-01-02T06:00:00+06:00": 1,
        "2024-02-29": 19782,
    }
    dates |= {"1970-01-01 12:00-0600": 0.75, "1970-01-02T06:00Z": 1.25, "1970-01-01 6:00 pm": 0.75}
    dates |= dict.fromkeys(["03/04/2024", "2023-02-29", "2024-13-01", "2024-01-01 noon", "2024"])
    for kind, cases in {"numeric": numbers, "time": times, "date": dates}.items():
        read = chromium.ask(f"{json.dumps(list(cases))}.map(text => readText('{kind}', text))")
        assert dict(zip(cases, (one.get("value") for one in read), strict=True)) == cases
        assert all("value" in one or one["problem"] for one in read)


def test_typing_moves_the_answer_and_the_curves_and_text_stays_text(browser, made):
    model, page = made["numbers"]
    browser.open(page, 360)
    curves = settled(browser, "$('curves').innerHTML")
    assert text_of(browser, "cautions") == ""
    assert text_of(browser, "field-2-range") == "0 to 6"
    assert browser.ask("$('field-2').value") in ("0", "1")

    retype(browser, 2, "2,5")
    retype(browser, 3, "6:15 pm")
    retype(browser, 5, "24,5")
    values = settled(browser, "[...$('fields').elements].map(e => e.value)")
    values[2:4] = 2.5, datetime.time(18, 15)
    belief = model.predict_distribution(
        dict(zip(model.feature_names_in_, zip(values), strict=True))
    )
    assert figures(browser) == pytest.approx(belief.mean, abs=0.06)
    chances = [belief.survival(24.5)[0], belief.cdf(24.5)[0]]
    assert figures(browser, "chances") == pytest.approx(np.multiply(100, chances), abs=0.1)
    assert settled(browser, "$('curves').innerHTML") != curves

    retype(browser, 0, "1/2")
    assert "is not a number" in text_of(browser, "field-0-message")
    assert figures(browser) == figures(browser, "chances") == []
    retype(browser, 0, "1138")
    high = model._fitted.novelty.marginals.high[0]
    assert re.search(
        rf"load is outside its training range, \d+ to {high:g}\.", text_of(browser, "cautions")
    )
    retype(browser, 0, "")
    assert "load is not known" in text_of(browser, "cautions")
    assert SCRIPT in text_of(browser, "fields")
    assert browser.ask("[window.hit, document.images.length]") == [None, 0]
    assert browser.ask("document.documentElement.scrollWidth") <= 360
    assert [
        url
        for url in getattr(browser, "requests", [])
        if not url.startswith(("file:", "data:", "blob:"))
    ] == []


def test_the_row_survives_back_a_reload_and_being_shared(browser, made, tmp_path):
    model, page = made["classes"]
    browser.open(page, 900)
    usual = figures(browser)
    retype(browser, 2, "4")
    browser.ask("$('field-4').selectedIndex = 1")
    browser.ask("$('field-4').dispatchEvent(new Event('input', {bubbles: true}))")
    answer, row = figures(browser), "[...$('fields').elements].map(e => e.value)"
    assert answer == pytest.approx(100 * typed(browser, model).proba[0], abs=0.11)
    assert answer != usual
    cells = browser.ask(row)

    shared = browser.ask("copy().then(() => $('copied').querySelector('pre').textContent)")
    model.save(tmp_path / "m.credenet")
    fingerprint = hashlib.sha256((tmp_path / "m.credenet").read_bytes()).hexdigest()[:12]
    for part in (
        "visits: 4",
        "grade = 2\nProbability: ",
        f"{answer[2]}%",
        "Model classes",
        fingerprint,
    ):
        assert part in shared

    def leave_and_return():
        browser.go(made["numbers"][1].as_uri())
        browser.back()

    def follow_the_link():
        browser.go("about:blank")
        browser.go(shared.splitlines()[-1])

    for step in leave_and_return, browser.reload, follow_the_link:
        step()
        assert (figures(browser), browser.ask(row)) == (answer, cells)


@pytest.mark.parametrize(("width", "height"), [(390, 720), (375, 553), (900, 700)])
def test_the_answer_is_never_cut_off_nor_covers_the_field_in_use(browser, made, width, height):
    browser.open(made["classes" if width < 390 else "numbers"][1], width, height=height)
    retype(browser, 0, "1")
    assert settled(browser, "$('verdict').scrollHeight - $('verdict').clientHeight") == 0
    assert browser.ask("$('verdict').classList.contains('pinned')") == (width >= 390)
    for field in 4, 1:
        # Scrolled to the very top of the window, the field lies under a pinned box.
        browser.ask(f"scrollBy(0, $('field-{field}').getBoundingClientRect().top - 30)")
        browser.ask(f"$('field-{field}').focus({{preventScroll: true}})")
        place = settled(browser, "document.activeElement.getBoundingClientRect().toJSON()")
        on_top = f"document.elementFromPoint({place['x'] + 9}, {place['y'] + 3}).id"
        assert browser.ask(on_top) == f"field-{field}"


def test_printing_after_scrolling_leaves_the_answer_above_the_inputs(chromium, made):
    chromium.open(made["numbers"][1], 900)
    gap = "$('fields').getBoundingClientRect().top - $('verdict').getBoundingClientRect().bottom"
    settled(chromium, "scrollTo(0, 500)")
    assert chromium.ask(gap) < 0
    chromium.call("Emulation.setEmulatedMedia", media="print")
    assert chromium.ask(gap) > 0
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", chromium.printed())) <= 3


def test_an_unfamiliar_combination_is_flagged_as_predict_flags_it(chromium, made, rng, tmp_path):
    model, page = made["numbers"]
    chromium.open(page, 900)
    retype(chromium, 0, "850")
    retype(chromium, 1, "11")
    assert "their combination is unfamiliar" in text_of(chromium, "cautions")

    with_gaps = load(SAMPLES / "format-2" / "evidence.credenet")
    export(with_gaps, tmp_path / "m.html")
    for fitted, path in (with_gaps._fitted, tmp_path / "m.html"), (model._fitted, page):
        chromium.open(path, 900)
        table = made_up_rows(fitted, 200, rng)
        table[:100, 0] = rng.permutation(table[:100, 0])
        scores = chromium.ask(
            f"{json.dumps(table.tolist())}.map(row => anomaly(model.novelty, row))"
        )
        assert scores == pytest.approx(fitted.novelty.density.anomaly(table), abs=0.01)
    is_flagged = np.array(scores) > chromium.ask("model.novelty.most")
    assert 20 < is_flagged.sum() < 100
    assert np.sum(is_flagged != (fitted.novelty.score(table) > NOVEL)) <= 1


def test_a_lifetime_leads_with_its_survival_within_the_follow_up(chromium, rng, tmp_path):
    X = {"dose": rng.uniform(0, 2, 120)}
    days = np.exp(8 - X["dose"] / 2 + rng.normal(size=120))
    model = BayesianMLPRegressor(hidden_layer_sizes=(), noise="positive", effort=0.1)
    model.fit(X, pl.Series("days", days.clip(0, 2659)), censored=days > 2659)
    export(model, tmp_path / "m.html")
    with pytest.warns(CredenetWarning, match="No value of 'days' above 2,659"):
        export(model, tmp_path / "m.onnx")
    chromium.open(tmp_path / "m.html", 900)
    assert figures(chromium) == pytest.approx(100 * typed(chromium, model).survival(2659), abs=0.06)
    words = text_of(chromium, "verdict")
    assert words.index("lasting beyond 2,659") < words.index("Mean, which rests on an assumed tail")
    assert "above 2,659 was seen in training" in words
    heights = re.findall(
        r",([\d.]+)", chromium.ask("$('answer').querySelector('.line').getAttribute('d')")
    )
    expected = model.predict_distribution(
        {"dose": [float(chromium.ask("$('field-0').value"))] * 33}
    )
    assert (140 - np.array(heights, float)) / 130 == pytest.approx(
        expected.survival(np.linspace(0, 2659, 33)), abs=1e-4
    )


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
