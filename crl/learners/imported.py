"""OmniSafe's actors as our policies, so that a run opens without OmniSafe."""

from typing import Any

import numpy as np
from gymnasium import spaces

from crl.core.errors import InputError
from crl.core.settings import validate
from crl.learners.policy import Policy, PolicySettings

HEADS = {"gaussian_learning": "gaussian", "gaussian_sac": "squashed", "mlp": "bounded mean"}


def import_omnisafe_policy(
    actor: Any, normaliser: Any, model: Any, observed: spaces.Box, acted: spaces.Box
) -> Policy:
    """`model` is its `model_cfgs`. Its normaliser, like ours, floors the deviation at 0.01 and clips at 5."""
    if model.actor_type not in HEADS:
        raise InputError(f"OmniSafe's actor type must be one of {', '.join(HEADS)}, not {model.actor_type!r}")
    layout = {"hidden": model.actor.hidden_sizes, "activation": model.actor.activation}
    settings = validate(
        PolicySettings, layout | {"scaling": "running" if normaliser else "none"}, "OmniSafe's actor."
    )
    policy = Policy(observed, acted, settings, np.random.default_rng(), head=HEADS[model.actor_type])
    ours: Any = policy.actor
    if model.actor_type == "gaussian_learning":
        ours.network.load_state_dict(actor.mean.state_dict())
        ours.log_deviation.data.copy_(actor.log_std)
    else:
        ours.network.load_state_dict(actor.net.state_dict())
    if model.actor_type == "mlp":
        ours.log_deviation.data.fill_(np.log(max(actor.noise, 1e-30)))
    if normaliser:
        mean, variance = (
            moment.numpy(force=True).astype(float) for moment in (normaliser.mean, normaliser.std**2)
        )
        policy.encoder.load_state_dict({"count": 1, "mean": mean, "variance": variance})
    return policy
