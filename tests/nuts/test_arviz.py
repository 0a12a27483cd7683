"""ArviZ's own functions, called on a result and on its file."""

import subprocess
import sys
from dataclasses import replace

import arviz as az
import matplotlib
import numpy as np
import pytest
from fitting import COBB, WEIGHTED, planted, run
from scipy import stats

from bayesspec.analysis.fits import Fits
from bayesspec.store import inference_data

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*look discrete")
FEW = COBB.iloc[::3]
FITS = {
    "direct": {"curve": "age"},
    "sparse": {"prior": "logit-normal", "curve": "walk(age)"},
    "empirical-bayes": {"engine": "empirical-bayes"},
    "fixed": {"prior": "beta(30, 60)"},
    "scatter": {"outcome": WEIGHTED, "curve": "half"},
}


@pytest.fixture(scope="module")
def results():
    return {name: run(FEW, draws=1000, **keys) for name, keys in FITS.items()}


@pytest.mark.parametrize("name", FITS)
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_file_has_what_the_result_has_and_arviz_can_judge_it(results, name, tmp_path):
    tree = az.from_netcdf(results[name].save(tmp_path / "out", report=False) / "posterior.nc")
    assert len(results[name].posterior.children) == 7
    for group, held in results[name].posterior.children.items():
        assert tree[group].dataset.equals(held.dataset), group
    assert az.summary(tree, round_to="none").r_hat.between(0.99, 1.05).all()
    _, found = az.diagnose(tree, show_diagnostics=False, return_diagnostics=True)
    assert found["divergent"]["n_divergent"] == 0
    assert np.isfinite(az.loo(tree).elpd)


def test_the_plots_are_drawn(results):
    tree = results["direct"].posterior
    for plot, panels in [
        (az.plot_ppc_dist(tree, num_samples=3), ["successes"]),
        (az.plot_prior_posterior(tree, coords={"row": ["1905"]}), [*tree["posterior"].data_vars]),
        (az.plot_rank(tree, var_names=["precision"]), ["precision"]),
    ]:
        assert all(plot.get_target(name, {}) is not None for name in panels)
    matplotlib.pyplot.close("all")


def test_counts_are_integers_so_the_rootogram_is_drawn(results):
    tree = results["direct"].posterior
    assert tree["observed_data"]["successes"].to_numpy().tolist() == FEW.H.tolist()
    assert tree["constant_data"]["trials"].dtype.kind == "i"
    assert results["scatter"].posterior["observed_data"]["value"].dtype.kind == "f"
    assert az.plot_ppc_rootogram(tree).get_target("successes", {}) is not None
    matplotlib.pyplot.close("all")


def test_loo_is_the_closed_form_under_a_fixed_prior_and_compare_takes_several(results):
    expected = stats.betabinom.logpmf(FEW.H, FEW.AB, 30, 60).sum()
    assert az.loo(results["fixed"].posterior).elpd == pytest.approx(expected, abs=1e-5)
    table = az.compare({name: results[name].posterior for name in ("fixed", "empirical-bayes")})
    assert table.index[0] == "empirical-bayes"  # It was fitted to these rows.


def test_replicas_and_scores_belong_to_the_draws_of_the_same_number():
    fit = planted(FEW, draws=12_000, prior="none", hyperpriors={"intercept": "normal(-1, 1)"})
    tree = inference_data.data_tree(Fits([fit]))
    scores = tree["log_likelihood"]["successes"]
    assert scores.sizes["draw"] < tree["posterior"].sizes["draw"]
    rate = 1 / (1 + np.exp(-tree["posterior"]["intercept"].sel(draw=scores.draw).to_numpy()))
    expected = stats.binom.logpmf(FEW.H, FEW.AB, rate[..., None])
    assert scores.to_numpy() == pytest.approx(expected, abs=1e-5)
    replicas = tree["posterior_predictive"]["successes"].sum("row") / FEW.AB.sum()
    assert np.abs(replicas - rate).max() < 6 * np.sqrt(0.25 / FEW.AB.sum())


def test_divergences_reach_diagnose():
    fit = planted(FEW)
    diverging = np.arange(fit.posterior.draws) < 65
    fit = replace(fit, posterior=replace(fit.posterior, statistics={"diverging": diverging}))
    tree = inference_data.data_tree(Fits([fit]))
    has_problems, found = az.diagnose(tree, show_diagnostics=False, return_diagnostics=True)
    assert has_problems
    assert found["divergent"]["n_divergent"] == 65


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_separate_groups_are_shown_side_by_side():
    tree = run(separately="half").posterior
    assert az.summary(tree, round_to="none").r_hat.between(0.99, 1.05).all()
    assert az.loo(tree).n_data_points == len(COBB)
    az.plot_prior_posterior(tree.sel(group="x"), var_names=["intercept"])
    matplotlib.pyplot.close("all")


def test_a_large_table_keeps_only_what_does_not_grow_with_rows_and_draws():
    groups = inference_data.layout(Fits([planted(FEW)]), most_rows=len(FEW) - 1).groups
    assert {*groups} == {"posterior", "sample_stats", "observed_data", "constant_data"}


def test_saving_imports_neither_xarray_nor_arviz(shipped, tmp_path):
    program = (
        "import sys, bayesspec; bayesspec.run(sys.argv[1]).save(sys.argv[2], report=False);"
        "sys.exit(bool({'xarray', 'arviz'} & set(sys.modules)))"
    )
    arguments = shipped / "one_batter.yaml", tmp_path / "out"
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
