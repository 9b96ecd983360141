"""Beginning a run from what another has learned."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from crl.core import archive
from crl.core.errors import InputError
from crl.learners.policy import PolicySettings, space_from
from crl.training.course import Course
from crl.training.folder import CHECKPOINT, RunFolder
from crl.training.trainer import Trainer

# A critic's outputs mean the same only if these agree.
CRITIC_KEYS = ("discount", "cost_discount", "scale_values")


def warm_start(course: Course, source: Path) -> None:
    """Take a saved policy, and from a run folder also the critics and multipliers that still apply."""
    if not isinstance(course, Trainer):
        raise InputError("this learner runs a loop of its own, and cannot start from a saved policy")
    folder, policy = RunFolder(source), course.learner.policy
    state = archive.load(source) if source.is_file() else folder.load_policy()
    state = state.get("maximiser", {}).get("policy", state)
    if "actor" not in state:
        raise InputError(f"start_from: {source} holds no learned policy")
    ours, theirs = _outline(policy.state_dict()), _outline(state)
    for part in ours:
        if ours[part] != theirs[part]:
            raise InputError(
                f"start_from: the policy in {source} has {part} {theirs[part]}, but this run {ours[part]}"
            )
    policy.load_state_dict(state)
    if folder.has(CHECKPOINT):
        _carry_over(course, folder.settings(), archive.load(source / CHECKPOINT)["trainer"])


def _outline(policy: Mapping[str, Any]) -> dict[str, Any]:
    """What two policies must share for one to take the other's weights."""
    shapes = {
        f"{role}s": (space.shape, np.ravel(getattr(space, "n", getattr(space, "nvec", []))).tolist())
        for role in ("observation", "action")
        for space in [space_from(policy[f"{role}_space"])]
    }
    layout = PolicySettings.model_validate(policy["settings"]).model_dump(exclude={"deviation"})
    weights = [array.shape for array in policy["actor"].values()]
    return (
        shapes
        | {f"learner.{key}": layout[key] for key in layout}
        | {"head": policy["head"], "weights": weights}
    )


def _carry_over(trainer: Trainer, theirs: Mapping[str, Any], state: Mapping[str, Any]) -> None:
    """With fresh critics and multipliers of 0, the first updates would undo what made the policy safe."""
    ours, saved = trainer.plan.to_dict(), trainer.learner.stateful

    def agree(table: str, *keys: str) -> bool:
        return all(ours[table].get(key) == theirs[table].get(key) for key in keys)

    if ours["problem"] != theirs["problem"] or ours["augment"] or theirs["augment"]:
        return
    if "critic" in saved and "critic" in state["learner"] and agree("learner", *CRITIC_KEYS):
        trainer.critic.load_state_dict(state["learner"]["critic"])
    same_count = len(state["rule"]["multipliers"]) == len(trainer.rule.multipliers)
    same_start = agree("multiplier", "initial") or not ours["multiplier"].get("initial")
    if same_count and same_start and agree("multiplier", "name", "delay") and agree("learner", "advantage"):
        trainer.rule.load_state_dict(state["rule"])
