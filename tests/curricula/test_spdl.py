from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from torch.distributions import MultivariateNormal, kl_divergence

import crl
from curricula import SPDL, gaussians

SQUARE = crl.Contexts(
    ("x", "y"), crl.Box([0, 0], [1, 1]), crl.Box([0.1, 0.1], [0.9, 0.2]), crl.Box([0.4, 0.8], [0.6, 0.9])
)
seeds, dimensions = st.integers(0, 2**32), st.integers(1, 4)


def random_moments(rng, k):
    factor = rng.normal(size=(k, k))
    return rng.normal(size=k), factor @ factor.T + np.eye(k)


def moments_of(whitener):
    colouring = np.linalg.inv(whitener)[1:]
    return colouring[:, 0], colouring[:, 1:] @ colouring[:, 1:].T


def kl(first, second):
    return kl_divergence(*(MultivariateNormal(*map(torch.tensor, each)) for each in (first, second))).item()


def teach(teacher, student, updates):
    for _ in range(updates):
        contexts = teacher.sample(40)
        teacher.tell(contexts, success=student(*contexts.T))
    return teacher.sample(2000)


@given(seeds, dimensions)
def test_divergences_and_weights_are_those_of_torch_and_scipy(seed, k):
    rng = np.random.default_rng(seed)
    old, new, target = moments = [random_moments(rng, k) for _ in range(3)]
    step, ratio = (
        gaussians.whitener(*each) @ np.linalg.inv(gaussians.whitener(*old)) for each in moments[1:]
    )
    assert gaussians.divergence(step)[0] == pytest.approx(kl(old, new))
    assert gaussians.divergence_after(step, ratio)[0] == pytest.approx(kl(new, target))
    points, outcomes = rng.normal(size=(9, k)), rng.random(9)
    weights = multivariate_normal(*new).pdf(points) / multivariate_normal(*old).pdf(points)
    whitened = gaussians.apply(gaussians.whitener(*old), points)
    assert gaussians.reweighted_mean(step, whitened, outcomes)[0] == pytest.approx(
        np.average(outcomes, weights=weights)
    )


@given(seeds, dimensions)
def test_gradients_are_finite_differences(seed, k):
    rng = np.random.default_rng(seed)
    step, ratio = (gaussians.whitener(*random_moments(rng, k)) for _ in range(2))
    direction = np.tril(rng.normal(size=step.shape)) * (np.arange(k + 1) > 0)[:, None]
    for function in (
        gaussians.divergence,
        partial(gaussians.divergence_after, ratio=ratio),
        partial(gaussians.reweighted_mean, whitened=rng.normal(size=(9, k)), outcomes=rng.random(9)),
    ):
        slope = approx_fprime(np.zeros(1), lambda t, f=function: f(step + t * direction)[0])
        assert np.vdot(function(step)[1], direction) == pytest.approx(slope[0], rel=1e-4, abs=1e-5)


def test_a_free_step_is_the_best_on_a_grid_over_mean_and_deviation():
    ratio = gaussians.whitener(np.array([3.0]), np.array([[0.25]]))
    loss = partial(gaussians.divergence_after, ratio=ratio)
    (mean,), ((variance,),) = moments_of(gaussians.best_step(loss, [], 0.25, np.full(2, np.inf)))
    m, s = np.meshgrid(np.linspace(0, 2, 1001), np.linspace(0.3, 2.3, 1001))
    allowed = np.log(s) + (1 + m**2) / (2 * s**2) - 0.5 <= 0.25
    best = np.where(allowed, (s**2 + (m - 3) ** 2) / 0.5 - np.log(s), np.inf).argmin()
    assert (mean, variance**0.5) == pytest.approx((m.flat[best], s.flat[best]), abs=0.02)


def test_a_capable_student_is_led_to_the_targets_moments_in_bounded_steps():
    teacher, steps = SPDL(SQUARE, seed=0), []
    for _ in range(30):
        before = moments_of(teacher.whitener)
        played = teach(teacher, lambda x, y: True, 1)
        steps.append(kl(before, moments_of(teacher.whitener)))
    assert 0.24 < steps[0] <= max(steps) <= 0.25 + 1e-9
    assert played.mean(axis=0) == pytest.approx([0.5, 0.85], abs=0.01)
    assert played.std(axis=0) == pytest.approx(np.array([0.2, 0.1]) / 12**0.5, rel=0.15)


def test_it_first_seeks_success_even_away_from_the_target():
    teacher = SPDL(SQUARE, seed=0)
    played = teach(teacher, lambda x, y: x > 0.8, 2)
    assert teacher.report()["stage"] == 1
    assert played[:, 0].mean() > 0.65
    teach(teacher, lambda x, y: x > 0.8, 8)
    assert teacher.report()["stage"] == 2


@pytest.mark.parametrize("seed", range(3))
def test_it_stops_near_the_edge_of_the_students_skill(seed):
    played = teach(SPDL(SQUARE, seed=seed), lambda x, y: y < 0.5, 40)
    assert played[:, 1].mean() == pytest.approx(0.5, abs=0.06)  # the target's is 0.85


def test_it_holds_still_when_all_fail():
    teacher = SPDL(SQUARE, seed=0)
    start = teacher.support()
    teach(teacher, lambda x, y: False, 3)
    np.testing.assert_array_equal(teacher.support(), start)
