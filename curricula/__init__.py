"""Teachers that choose which contexts a learner trains on."""

from curricula.alp_gmm import ALPGMM
from curricula.default import Default, Uniform
from curricula.goal_gan import GoalGAN
from curricula.plr import PLR
from curricula.recent import RecentSCG
from curricula.scg import SCG
from curricula.spdl import SPDL
from curricula.variants import CURROT, CURROT4Cost, NaiveSafeCURROT, SCGNoAnn, SCGNoPP, SCGNoPPPS, SCGNoPS

__all__ = [
    "ALPGMM",
    "CURROT",
    "PLR",
    "SCG",
    "SPDL",
    "CURROT4Cost",
    "Default",
    "GoalGAN",
    "NaiveSafeCURROT",
    "RecentSCG",
    "SCGNoAnn",
    "SCGNoPP",
    "SCGNoPPPS",
    "SCGNoPS",
    "Uniform",
]
