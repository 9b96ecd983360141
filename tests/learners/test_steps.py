"""The trust-region steps against a general convex solver."""

import cvxpy as cp
import numpy as np
import pytest
import torch

from crl.learners.fisher import natural_basis
from crl.learners.steps import cpo_step, project


def random_case(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 5)
    units = 10.0 ** rng.integers(-4, 5, count)
    return rng.normal(size=count + 1), rng.normal(size=(count, count + 1)), rng.normal(size=count), units


@pytest.mark.parametrize("seed", range(30))
def test_cpo_and_the_projection_solve_their_programs_in_any_units(seed):
    gradient, costs, violations, units = random_case(seed)
    scaled, step = (units[:, None] * costs, units * violations), cp.Variable(len(gradient))
    feasible = violations + costs @ step <= 0
    cp.Problem(cp.Minimize(cp.sum_squares(step - gradient)), [feasible]).solve(cp.CLARABEL)
    assert project(gradient, *scaled) == pytest.approx(step.value, abs=1e-3)
    best = cp.Problem(cp.Maximize(gradient @ step), [feasible, cp.norm(step) <= 1])
    best.solve(cp.CLARABEL)
    if best.status == cp.INFEASIBLE:
        cp.Problem(cp.Minimize(cp.sum_squares(step)), [feasible]).solve(cp.CLARABEL)
        step.value = step.value / np.linalg.norm(step.value)
    assert cpo_step(gradient, *scaled, radius=1) == pytest.approx(step.value, abs=1e-3)


def test_contradicting_constraints_meet_in_the_middle():
    # x ≤ −1 and x ≥ 3.
    step = project(np.array([9.0, 5.0]), np.array([[1.0, 0], [-1, 0]]), np.array([1.0, 3]))
    assert step == pytest.approx([1, 5], abs=1e-3)


def test_the_basis_is_orthonormal_and_holds_the_natural_gradients():
    generator = torch.Generator().manual_seed(0)
    root, (first, second) = torch.randn(6, 6, generator=generator), torch.randn(2, 6, generator=generator)
    fisher, gradients = root @ root.T + torch.eye(6), torch.stack([first, second, 3 * first, 0 * first])
    basis = natural_basis(lambda vector: fisher @ vector, gradients, steps=12)
    assert torch.allclose(basis @ fisher @ basis.T, torch.eye(2), atol=1e-4)
    assert torch.allclose(gradients @ basis.T @ basis, torch.linalg.solve(fisher, gradients.T).T, atol=1e-4)
