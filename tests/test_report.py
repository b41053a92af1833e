"""The report in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import Dataset, evaluate

playwright = pytest.importorskip("playwright.sync_api")

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<script>document.title='ran'</script><u>{{ 7 * 7 }}"
NAMES = [r"$\nosuch$ & 癌", f"_{MARKUP}", "=1+1\x07" + "long" * 30]


def make_result(classes, shift, names=("normal", "tumour"), **settings):
    codes = np.arange(48) % classes
    X = np.random.default_rng(0).normal(size=(48, 60))
    X += shift * (np.arange(60) // 4 == codes[:, None])
    labels = np.array(names)[codes]
    labels[0] = names[1]  # A wrong label, to be found.
    word = names[1]
    genes = [f"{word} gene {i}" for i in range(60)]
    frame = pd.DataFrame(X, [f"{word} {i}" for i in range(48)], genes)
    symbols = pd.DataFrame({"symbol": word}, index=genes)
    data = Dataset(frame, labels, genes=symbols, name=word, target=word, notes=[word])
    methods = {"lasso": "lasso", word: "thinning"}
    return evaluate(data, methods=methods, folds=2, repeats=2, n_jobs=1, **settings)


def survival_result():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 60))).add_prefix("g")
    times = rng.exponential(np.exp(-2 * X.g0))
    samples = pd.DataFrame(
        {"t": times, MARKUP: np.resize([MARKUP, MARKUP, "well"], 80), "<u>": list("ab" * 40)}
    )
    settings = {"covariates": ["<u>"], "gene_sets": {MARKUP: list(X)[:9]}, "folds": 2, "repeats": 1}
    data = Dataset(X, samples=samples)
    return evaluate(data, time="t", event=f"{MARKUP}={MARKUP}", n_jobs=1, **settings)


STUDIES = {
    "two classes": lambda: make_result(2, 2, permutations=19),
    "three classes with awkward names": lambda: make_result(3, 2, NAMES),
    "validation set": lambda: make_result(2, 2, test=np.arange(48) < 20),
    "no signal": lambda: make_result(2, 0),
}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH, so the report is not tested in a browser")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.mark.parametrize("name", STUDIES)
def test_the_page(name, browser, tmp_path):
    result = STUDIES[name]()
    report, *_ = result.save(tmp_path)
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    text = page.inner_text("body")

    assert result.answer.startswith(page.inner_text(".verdict"))
    assert ("probably noise" in text) == (name == "no signal")
    assert ("shuffled labels" in text) == (name == "two classes")
    for heading in ("ROC", "Calibration", "Confusion", "wrong", "Thinning", "PCA", "seed was 0"):
        assert heading in text
    if name != "no signal":
        assert result.always_wrong["sample"][0].endswith(" 0")
        assert result.always_wrong["sample"][0] in text

    # The user's text is shown, and does nothing.
    assert page.locator("script, u").count() == 0
    assert (MARKUP in text) == ("awkward" in name)

    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("() => [...document.images].every(image => image.complete)")
        drawn = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(drawn) >= 10 and min(drawn) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert not complaints

    # Nothing runs off the side of an A4 page.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 672
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_the_survival_page(browser, tmp_path):
    page = browser.new_page()
    page.goto(survival_result().save(tmp_path)[0].as_uri())
    text = page.inner_text("body")
    for heading in ("Kaplan-Meier", "Who was studied", "Decision curve", "Which pathways", MARKUP):
        assert heading in text
    assert "MCC" not in text and page.locator("script, u").count() == 0
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "High risk" in (tmp_path / "survival.svg").read_text(encoding="utf-8")


def test_names_stay_text_in_the_spreadsheets(tmp_path):
    *_, predictions, signature = make_result(2, 2, ("normal", "=1+1")).save(tmp_path)
    for path in (predictions, signature):
        cells = pd.read_csv(path, dtype=str).to_numpy().astype(str)
        assert np.char.startswith(cells, "'=").any() and not np.char.startswith(cells, "=").any()
