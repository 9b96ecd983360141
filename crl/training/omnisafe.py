"""OmniSafe's algorithms on our tasks: its own loop runs, and a `Course` stands in as its environment."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field

from crl.core.criteria import Horizon, Total
from crl.core.errors import InputError, RunError, unknown
from crl.core.settings import Settings
from crl.envs.peers.repairs import import_peer
from crl.learners.imported import import_omnisafe_policy
from crl.learners.policy import Policy
from crl.training.course import Course, Update
from crl.training.plan import Plan, merge

ENVIRONMENT_ID = "crl-v0"
# These change the observation or end episodes, so what they train is no policy for the task.
UNSUPPORTED = ("Saute", "Simmer", "EarlyTerminated")


class OmniSafeSettings(Settings):
    """OmniSafe's own tables, over its defaults for the algorithm."""

    train_cfgs: dict[str, Any] = Field(default_factory=dict)
    algo_cfgs: dict[str, Any] = Field(default_factory=dict)
    model_cfgs: dict[str, Any] = Field(default_factory=dict)
    lagrange_cfgs: dict[str, Any] = Field(default_factory=dict)


def learner(algorithm: str) -> type["OmniSafeCourse"]:
    """What `omnisafe:ALGORITHM` stands for."""
    known = import_peer("omnisafe").ALGORITHMS
    offered = [
        name for name in (*known["on-policy"], *known["off-policy"]) if not any(map(name.count, UNSUPPORTED))
    ]
    if algorithm in known["all"] and algorithm not in offered:
        raise InputError(f"OmniSafe's {algorithm} cannot run here; these can: {', '.join(offered)}")
    if algorithm not in offered:
        raise unknown("OmniSafe algorithm", algorithm, offered)
    return type(algorithm, (OmniSafeCourse,), {"algorithm": algorithm})


class OmniSafeCourse(Course):
    Settings = OmniSafeSettings
    algorithm: ClassVar[str]
    resumable = False  # OmniSafe cannot restore its optimisers, buffers or multiplier

    def __init__(self, plan: Plan) -> None:
        self.omnisafe = import_peer("omnisafe")
        _require_expressible(plan)
        self.configs = self._configure(plan)
        super().__init__(plan, plan.task, self.configs.train_cfgs.vector_env_nums)
        self.total_steps = self.configs.train_cfgs.total_steps
        envs = self.player.envs
        self.spaces: list[Any] = [envs.single_observation_space, envs.single_action_space]
        if not all(isinstance(space, spaces.Box) for space in self.spaces) or not self.spaces[1].is_bounded():
            raise InputError("OmniSafe needs Box observations and bounded Box actions")
        self.scratch = tempfile.TemporaryDirectory()
        self.configs.logger_cfgs.log_dir = self.scratch.name
        with _quietly(InputError), _registered(self):
            self.peer = self.omnisafe.algorithms.registry.get(self.algorithm)(ENVIRONMENT_ID, self.configs)
        self.agent()  # an actor that cannot be carried over is refused now, not after training

    def run(self, after_update: Callable[[Update], None]) -> None:
        logger, end_epoch = self.peer.logger, self.peer.logger.dump_tabular

        def report_epoch() -> None:
            end_epoch()
            figures = {
                key: float(value) for key, value in logger._current_row.items() if not key.startswith("Time")
            }
            seen, multiplier = (
                figures.get(f"Metrics/{key}", np.nan) for key in ("EpCost", "LagrangeMultiplier")
            )
            after_update(self.report(self.problem.signs * seen, np.array([multiplier]), figures))

        logger.dump_tabular = report_epoch
        with self.timed("learner"), _quietly(RunError):
            self.peer.learn()

    def agent(self) -> Policy:
        normaliser = self.peer._env.save().get("obs_normalizer")
        return import_omnisafe_policy(
            self.peer._actor_critic.actor, normaliser, self.configs.model_cfgs, *self.spaces
        )

    def close(self) -> None:
        super().close()
        self.scratch.cleanup()

    def _configure(self, plan: Plan) -> Any:
        module, kind = self.omnisafe.utils.config, self.omnisafe.algorithms.ALGORITHM2TYPE[self.algorithm]
        with _quietly(InputError):
            defaults = module.get_default_kwargs_yaml(
                self.algorithm, plan.components["task"].name, kind
            ).todict()
        given = {
            key: table for key, table in plan.components["learner"].settings.model_dump().items() if table
        }
        ours = _dictated(plan, merge([defaults, given]))
        _require_settable(given, defaults, ours, "learner")
        configs = module.Config.dict2config(merge([defaults, given, ours, {"algo": self.algorithm}]))
        with _quietly(InputError):
            module.check_all_configs(configs, kind)
        configs.algo_cfgs.steps_per_epoch = min(configs.algo_cfgs.steps_per_epoch, plan.config.steps)
        return configs


def _require_expressible(plan: Plan) -> None:
    problem = plan.problem
    if len(problem.constraints) != 1 or plan.config.augment:
        raise InputError("OmniSafe takes exactly one constraint, and no state augmentation")
    if "network" in plan.components:
        raise InputError("OmniSafe makes its own networks; set learner.model_cfgs instead of a network")
    summed = isinstance(problem.criteria[1], Total) or (
        isinstance(problem.criterion, Horizon) and problem.criteria[1] == problem.criterion
    )
    if not summed and problem.bounds[0] != 0:
        raise InputError(
            f"OmniSafe limits an episode's total cost, so a limit over {problem.criteria[1]} must be 0"
        )


def _dictated(plan: Plan, configs: Mapping[str, Any]) -> dict[str, Any]:
    """OmniSafe's settings that follow from ours. The steps are rounded down to whole epochs."""
    config, limit = plan.config, float(plan.problem.signs[0] * plan.problem.bounds[0])
    epoch = min(configs["algo_cfgs"]["steps_per_epoch"], config.steps)
    epochs = config.steps // max(epoch, 1)
    training = {
        "device": config.device,
        "parallel": 1,
        "eval_episodes": 0,
        "epochs": epochs,
        "total_steps": epochs * epoch,
    }
    limits = {
        table: {"cost_limit": limit}
        for table in ("algo_cfgs", "lagrange_cfgs")
        if "cost_limit" in configs.get(table, ())
    }
    logging = {"use_wandb": False, "use_tensorboard": False}
    return {
        "seed": config.seed % 2**32,
        "exp_name": "run",
        "train_cfgs": training,
        "logger_cfgs": logging,
    } | limits


def _require_settable(
    given: Mapping[str, Any], defaults: Mapping[str, Any], ours: Mapping[str, Any], path: str
) -> None:
    for key, value in given.items():
        if key not in defaults:
            raise unknown("setting", f"{path}.{key}", (f"{path}.{valid}" for valid in defaults))
        if isinstance(value, Mapping) and isinstance(defaults[key], Mapping):
            _require_settable(value, defaults[key], ours.get(key, {}), f"{path}.{key}")
        elif key in ours:
            raise InputError(f"{path}.{key} follows from the run's problem and settings; set it there")


@contextlib.contextmanager
def _quietly(failure: type[Exception]) -> Iterator[None]:
    """Standard output is for our result. OmniSafe reports bad settings and failures by assertion."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except AssertionError as error:
        raise failure(f"OmniSafe: {error}") from error


@contextlib.contextmanager
def _registered(course: OmniSafeCourse) -> Iterator[None]:
    """Make the course known to OmniSafe as an environment, for as long as an algorithm is being built."""
    core, signs = course.omnisafe.envs.core, np.array([course.problem.sense, *course.problem.signs])

    def tensors(*arrays: np.ndarray) -> list[torch.Tensor]:
        """With one environment OmniSafe wants no batch axis."""
        rows = (array[0] if course.count == 1 else array for array in arrays)
        return [
            torch.tensor(np.asarray(row), dtype=torch.float32, device=course.config.device) for row in rows
        ]

    class CourseEnv(core.CMDP):  # type: ignore[name-defined]
        _support_envs: ClassVar = [ENVIRONMENT_ID]
        need_time_limit_wrapper = need_auto_reset_wrapper = False

        def __init__(self, env_id: str, num_envs: int, **_: Any) -> None:
            self._num_envs = num_envs
            self._metadata: dict[str, Any] = {}
            self._observation_space, self._action_space = course.spaces

        def reset(self, seed: int | None = None, options: Any = None) -> tuple[torch.Tensor, dict]:
            if (
                course.player.ledger.lengths.any()
            ):  # the on-policy algorithms abandon episodes after each epoch
                course.start_all()
            return tensors(course.player.observations)[0], {}

        def step(self, action: torch.Tensor) -> tuple[Any, ...]:
            space = self._action_space
            actions = action.numpy(force=True).reshape(course.count, *space.shape).clip(space.low, space.high)
            with course.timed("rollout"):
                signals, last, terminated, truncated = course.step(actions)
            ended = terminated | truncated
            info = {"final_observation": tensors(last)[0], "_final_observation": ended} if ended.any() else {}
            return *tensors(course.player.observations, *(signs * signals).T, terminated, truncated), info

        def set_seed(self, seed: int) -> None: ...

        def render(self) -> None: ...

        def close(self) -> None: ...

    core.env_register(CourseEnv)
    try:
        yield
    finally:
        core.env_unregister(CourseEnv)
