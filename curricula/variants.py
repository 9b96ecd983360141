"""The baselines and ablations of the SCG paper: `scg` with some settings fixed, and α = 1 throughout."""

from types import MappingProxyType

from curricula.scg import SCG
from curricula.settings import ParticleSettings


class CURROT(SCG):
    """Approach the target through successful contexts, whatever they cost (Klink et al., 2022)."""

    Settings, fixed = ParticleSettings, MappingProxyType({"signals": "success"})


class NaiveSafeCURROT(SCG):
    """CURROT on success minus cost."""

    Settings, fixed = ParticleSettings, MappingProxyType({"signals": "difference"})


class CURROT4Cost(SCG):
    """Approach the target through safe contexts, whether or not the agent succeeds in them."""

    Settings, fixed = ParticleSettings, MappingProxyType({"signals": "cost"})


class SCGNoAnn(SCG):
    """SCG without annealing: each phase weighs only its own aim."""

    Settings, fixed = ParticleSettings, MappingProxyType({"priority": 1})


class SCGNoPP(SCG):
    """SCG without the phase that puts performance first."""

    Settings, fixed = ParticleSettings, MappingProxyType({"skip": ["performance"]})


class SCGNoPS(SCG):
    """SCG without the phase that puts safety first."""

    Settings, fixed = ParticleSettings, MappingProxyType({"skip": ["safety"]})


class SCGNoPPPS(SCG):
    """SCG that makes for the target from the start."""

    Settings, fixed = ParticleSettings, MappingProxyType({"skip": ["safety", "performance"]})
