"""The largest inputs that are accepted. They are checked before anything of that size is allocated."""

from crl.core.errors import InputError

LIMITS = {
    "states": 10_000_000,
    "state-action pairs": 100_000_000,
    "transitions": 200_000_000,
    "step-state-action triples": 100_000_000,
    "steps of horizon": 1_000_000,
    "bytes": 4_000_000_000,
}


def require_within(kind: str, count: int) -> None:
    if count > LIMITS[kind]:
        raise InputError(f"{count:,} {kind} are more than the limit of {LIMITS[kind]:,}")


def require_size(states: int, actions: int, transitions: int) -> None:
    require_within("states", states)
    require_within("state-action pairs", states * actions)
    require_within("transitions", transitions)
