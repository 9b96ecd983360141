"""Teachers that choose which contexts a learner trains on."""

from curricula.default import Default
from curricula.scg import SCG

__all__ = ["SCG", "Default"]
