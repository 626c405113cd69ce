import base64
import html.parser
import pickle
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import arviz
import h5py
import matplotlib
import numpy as np
import pytest

import fdnnuq
from fdnnuq.report import write_report

SAMPLE = Path(__file__).parents[2] / "infer/posterior/version_1.nc"


class Page(html.parser.HTMLParser):
    """The report on a file: its tags, its text, and the text inside each image."""

    def __init__(self, path, folder):
        super().__init__()
        self.tags, self.texts, self.images, self.sections = [], [], {}, []
        write_report(path, folder / "page.html")
        self.feed((folder / "page.html").read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append(tag)
        assert attrs.get("href", "#").startswith("#")
        if "id" in attrs:
            self.sections.append(attrs["id"])
        if "src" in attrs:
            kind, data = attrs["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.images[attrs["alt"]] = list(
                ElementTree.fromstring(base64.b64decode(data)).itertext()
            )

    def handle_data(self, data):
        self.texts.append(data)


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape)


def report_on(draws, folder, labels=None):
    fdnnuq.Posterior.from_draws(draws, labels).write(folder / "draws.nc")
    return Page(folder / "draws.nc", folder)


def test_every_section_is_there_with_the_verdict_first(tmp_path):
    page = Page(SAMPLE, tmp_path)
    expected = "verdict summary marginals pairs traces autocorrelation fit predictions solves run"
    assert page.sections == expected.split()
    posterior = fdnnuq.Posterior.read(SAMPLE)
    assert "Unreliable" in page.text
    assert all(finding in page.text for finding in posterior.verdict.splitlines())
    assert "search 50 sampling 1,950" in page.text
    assert "2 of 2 data" in page.text
    row = next(line for line in posterior.summary().splitlines() if line.startswith("v[1]"))
    assert " ".join(row.split()[:10]) in page.text.replace("v[1] not mixed", "v[1]")


@pytest.mark.parametrize(("datum", "says"), [(0.5, "The model fits"), (9, "does not fit")])
def test_the_verdict_gives_the_fit(tmp_path, datum, says):
    prior = {"k": fdnnuq.Uniform(0, 1)}
    posterior = fdnnuq.infer(lambda x: x, prior, [datum], 0.1, allow_misfit=True)
    posterior.write(tmp_path / "fit.nc")
    page = Page(tmp_path / "fit.nc", tmp_path)
    assert f"{says}: chi-square" in page.text
    assert posterior.stats["chi_square"] == pytest.approx(100 * max(datum - 1, 0) ** 2, abs=3)


def test_names_stay_text(tmp_path):
    labels = ["<script>x</script>", r"$\frac{a$", '"{{ 1 }}" & 速度', "draw"]
    with matplotlib.rc_context({"text.usetex": True}):
        page = report_on(noise(4, 500, 4), tmp_path, labels)
    assert "Reliable" in page.text
    assert "script" not in page.tags
    for label in labels:
        assert label in page.texts
        assert f"Histogram of {label}" in page.images
        assert label in page.images["Scatter plots of pairs of parameters"]


def test_with_many_parameters_the_worst_and_the_most_correlated_are_shown(tmp_path):
    draws = noise(4, 300, 30)
    draws[0, :, 27] += 3
    draws[:, :, 22] += 3 * draws[:, :, 13]
    page = report_on(draws, tmp_path)
    assert sum(name.startswith("Histogram") for name in page.images) == 30
    assert sum(name.startswith("Trace") for name in page.images) == 12
    assert "Trace of x[27]" in page.images
    assert {"x[13]", "x[22]"} <= set(page.images["Scatter plots of pairs of parameters"])
    assert "Correlation matrix" in page.images


@pytest.mark.filterwarnings("error")
def test_stuck_chains_and_extreme_values_are_drawn(tmp_path):
    draws = noise(2, 4, 4) * [0, 0, 1e200, 1e-200] + [0, 1e200, 0, 0]
    page = report_on(draws, tmp_path)
    assert "is stuck" in page.text
    assert "nan" not in page.text.split()


def test_bad_files_are_refused_and_nothing_is_written(tmp_path):
    path, out = tmp_path / "bad.nc", tmp_path / "page.html"

    def assert_refused(error, words):
        with pytest.raises(error, match=words):
            write_report(path, out)
        assert not out.exists()

    assert_refused(OSError, "No such file")
    path.write_bytes(SAMPLE.read_bytes()[:5000])
    assert_refused(ValueError, "truncated")
    path.write_bytes(SAMPLE.read_bytes().replace(b"disagree", b"all agre"))
    assert_refused(ValueError, "checksum")
    arviz.convert_to_inference_data(noise(2, 10)).to_netcdf(str(path))
    assert_refused(ValueError, "not an fdnnuq posterior")
    path.write_bytes(SAMPLE.read_bytes())
    with pytest.raises(ValueError, match="overwrite"):
        write_report(path, path)
    with h5py.File(path, "r+") as file:
        file.attrs.modify("format_version", [2])
    assert_refused(ValueError, "too new")


def test_case_29_a_report_replaces_only_a_report(tmp_path):
    path, out = tmp_path / "run.nc", tmp_path / "run.html"
    fdnnuq.Posterior.from_draws(noise(2, 10)).write(path)
    out.write_text("<html>My notes on this run</html>")
    done = subprocess.run([sys.executable, "-m", "fdnnuq", "report", path], capture_output=True)
    assert done.returncode == 1
    assert b"not an earlier report" in done.stderr
    assert out.read_text() == "<html>My notes on this run</html>"
    out.unlink()
    write_report(path, out)
    fdnnuq.Posterior.from_draws(noise(2, 10), ["renamed"]).write(path)
    write_report(path, out)
    assert "renamed" in out.read_text(encoding="utf-8")
    assert sorted(tmp_path.iterdir()) == [out, path]


def test_case_41_thousands_of_names_are_pickled_and_reported(tmp_path):
    labels, draws = [f"p{i}" for i in range(4200)], noise(2, 20, 4200)
    draws[0, :, -1] += 30
    copy = pickle.loads(pickle.dumps(fdnnuq.Posterior.from_draws(draws, labels)))
    np.testing.assert_array_equal(np.stack([copy[label] for label in labels], axis=2), draws)
    page = report_on(draws, tmp_path, labels)
    assert "Trace of p4199" in page.images
    assert "all 1000 that mixed worst" in page.text


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_case_41_names_that_unicode_would_recompose(tmp_path, engine):
    old = SAMPLE.with_name("recomposed_names_1.nc")
    posterior = pickle.loads(pickle.dumps(fdnnuq.Posterior.read(old)))
    posterior.write(new := tmp_path / "new.nc")
    opened = arviz.from_netcdf(new, engine=engine).posterior
    for name in ("\u2126", "e\u0301", "\u00e9"):
        np.testing.assert_array_equal(opened[name], posterior[name])
    pages = [Page(each, tmp_path) for each in (old, new)]
    assert "Trace of \u2126" in pages[0].images
    assert pages[0].images == pages[1].images


def test_the_command_writes_beside_its_input(tmp_path):
    path = tmp_path / "My é.nc"
    fdnnuq.Posterior.from_draws(noise(4, 500)).write(path)
    subprocess.run([sys.executable, "-m", "fdnnuq", "report", path], check=True)
    assert "<h2>Reliable</h2>" in path.with_suffix(".html").read_text(encoding="utf-8")


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_arviz_finds_the_same_draws_and_diagnostics(tmp_path, engine):
    posterior = fdnnuq.Posterior.read(SAMPLE)
    posterior.write(tmp_path / "again.nc")
    data = arviz.from_netcdf(tmp_path / "again.nc", engine=engine)
    assert data.posterior["v"].dims == ("chain", "draw", "v_dim_0")
    np.testing.assert_array_equal(data.posterior["v"], posterior.draws[:, :, 1:3])
    np.testing.assert_array_equal(data.sample_stats["lp"], posterior.log_density)
    np.testing.assert_array_equal(data.observed_data["y"], [3, np.nan, 0.5])
    np.testing.assert_array_equal(data.posterior_predictive["draw"], [0, 3, 6, 9])
    np.testing.assert_allclose(arviz.rhat(data)["v"], posterior.measure("rhat")[1:3], rtol=1e-12)
    assert data.prior["a"].mean() == pytest.approx(3, abs=4 / 2000**0.5)
