"""The deployed half of state augmentation: a policy with memory, which is its multipliers."""

import dataclasses
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from crl.core import archive
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem, amend
from crl.core.registry import name_of, registered
from crl.core.settings import validate
from crl.dual.augmentation import require_time_averages
from crl.dual.rules import MultiplierRule


class Maximiser(Protocol):
    """Acts so as to maximise the average Lagrangian reward, for whichever multipliers it is given."""

    observation_space: spaces.Space  # the task's own
    ceilings: np.ndarray  # (m,): the largest multipliers that it knows how to act on

    def __call__(self, observations: np.ndarray, multipliers: np.ndarray, deterministic: bool) -> np.ndarray:
        """Observations (n, ...) and multipliers (n, m) give n actions."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Mapping[str, Any]) -> None: ...


class MultiplierRangeWarning(UserWarning):
    """The multipliers have grown past those that the policy was trained on."""


class Controller:
    """Call it for an action, and let it `hear` each step's signals.

    Every `epoch` steps its rule hears the epoch's mean violations and moves the multipliers. It steers one
    environment, or a batch with multipliers for each; the first call decides.
    """

    def __init__(self, maximiser: Maximiser, problem: Problem, rule: MultiplierRule, epoch: int) -> None:
        require_time_averages(problem)
        self.maximiser, self.problem, self.rule, self.epoch = maximiser, problem, rule, epoch
        self.reset()

    def reset(self, count: int = 1) -> None:
        """Forget the past, and steer `count` environments."""
        self.sums = np.zeros((count, len(self.problem.constraints)))  # of this epoch's signals
        self.rule = self.rule.for_batch(*self.sums.shape)
        self.steps, self.left_range, self.unheard = 0, False, 0

    @property
    def multipliers(self) -> np.ndarray:
        """(n, m), for n environments."""
        return self.units * self.rule.multipliers.reshape(self.sums.shape)

    @property
    def units(self) -> np.ndarray:
        """(m,): the rule sees constraint i rescaled by this, so that one rate serves signals of any size."""
        ceilings = self.maximiser.ceilings
        return ceilings / ceilings.max() if np.isfinite(ceilings).all() else np.ones(len(ceilings))

    def __call__(self, observations: ArrayLike, deterministic: bool = False) -> np.ndarray:
        batch, shape = np.asarray(observations), self.maximiser.observation_space.shape
        if batch.shape == shape:
            return self(batch[None], deterministic)[0]
        if batch.shape[1:] != shape or batch.ndim == 0:
            raise InputError(
                f"expected an observation of shape {shape}, or a batch of them, not {batch.shape}"
            )
        if len(batch) != len(self.sums):
            if self.steps:
                raise InputError(
                    f"this controller steers {len(self.sums)} environments, not {len(batch)}; reset() it"
                )
            self.reset(len(batch))
        self.unheard += 1
        if self.unheard == 100 * self.epoch:
            warnings.warn(
                "the controller meets no requirement unless it can hear() each step's signals", stacklevel=2
            )
        # Past the trained range, shrinking all multipliers together keeps their priorities.
        multipliers = self.multipliers
        excess = (multipliers / self.maximiser.ceilings).max(axis=1, keepdims=True)
        return self.maximiser(batch, multipliers / np.maximum(excess, 1), deterministic)

    def hear(self, signals: Mapping[str, ArrayLike]) -> None:
        """One step's constrained signals by name, such as an `info`: numbers, or arrays (n,)."""
        if not isinstance(signals, Mapping):
            raise InputError(f"hear() takes the signals by name, {self.problem.signals[1:]}, not {signals!r}")
        heard = np.empty_like(self.sums)
        for column, constraint in enumerate(self.problem.constraints):
            if constraint.signal not in signals:
                raise InputError(
                    f"the controller needs the signal {constraint.signal!r}, but heard {list(signals)}"
                )
            value = np.asarray(signals[constraint.signal], dtype=float)
            if value.size != len(heard) or not np.isfinite(value).all():
                raise InputError(f"expected {len(heard)} finite values of {constraint.signal!r}, not {value}")
            heard[:, column] = value.ravel()
        self.sums += heard
        self.steps, self.unheard = self.steps + 1, 0
        if self.steps % self.epoch == 0:
            self.rule.update((self.units * self.problem.violations(self.sums / self.epoch)).ravel())
            self.sums[:] = 0
            self._check_range()

    def require(self, levels: Mapping[str, float] | None = None, /, **named: float) -> None:
        """Set new bounds by constraint name. The policy does not depend on them, so nothing is retrained."""
        constraints = dict(zip(self.problem.names, self.problem.constraints, strict=True))
        for name, bound in {**(levels or {}), **named}.items():
            if name not in constraints:
                raise unknown("constraint", name, constraints)
            constraints[name] = dataclasses.replace(constraints[name], bound=bound)
        self.problem = amend(self.problem, {"constraints": [str(each) for each in constraints.values()]})
        self.left_range = False

    def save(self, path: str | Path) -> None:
        """Write the controller as it stands. `load` or `crl.load_policy` reads it."""
        archive.save(Path(path), self.state_dict())

    def load(self, path: str | Path) -> None:
        state = archive.load(Path(path))
        if "maximiser" not in state:
            raise InputError(f"{path} holds no saved controller")
        self.load_state_dict(state)

    def state_dict(self) -> dict[str, Any]:
        return {
            "maximiser": self.maximiser.state_dict(),
            "problem": self.problem.to_dict(),
            "rule": {
                "name": self._rule_name(),
                "settings": self.rule.settings.model_dump(),
                "state": self.rule.state_dict(),
            },
            "epoch": self.epoch,
            "memory": [self.sums.copy(), self.steps, self.left_range],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        problem, rule = amend(None, state["problem"]), state["rule"]
        if (rule["name"], problem.signals) != (self._rule_name(), self.problem.signals):
            raise InputError(
                f"the saved controller has the rule {rule['name']!r} and the signals {problem.signals},"
                f" but this one has {self._rule_name()!r} and {self.problem.signals}"
            )
        self.maximiser.load_state_dict(state["maximiser"])
        self.problem, self.epoch = problem, state["epoch"]
        self.rule = type(self.rule)(0, validate(self.rule.Settings, rule["settings"]))
        self.rule.load_state_dict(rule["state"])
        sums, self.steps, self.left_range = state["memory"]
        self.sums = sums.copy()

    def _rule_name(self) -> str:
        source = name_of(self.rule)
        return next((name for name, rule in registered("multiplier").items() if rule.value == source), source)

    def _check_range(self) -> None:
        beyond = (self.multipliers > self.maximiser.ceilings).any(axis=0)
        if beyond.any() and not self.left_range:
            self.left_range, column = True, int(beyond.argmax())
            warnings.warn(
                f"after {self.steps} steps the multiplier of {self.problem.names[column]!r} has left the"
                f" trained range, 0 to {self.maximiser.ceilings[column]:g}: the requirements may be"
                " infeasible, or augmentation.largest_multiplier too small",
                MultiplierRangeWarning,
                stacklevel=3,
            )
