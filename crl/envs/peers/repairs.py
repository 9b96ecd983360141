"""Safety-Gymnasium 1.0.0 and OmniSafe 0.5.0 on today's Gymnasium, MuJoCo and NumPy.

Each repair replaces a few words in one of their modules, in memory, as it is imported. No file and no other
library changes, and nothing happens before `import_peer` is called.
"""

import importlib
import os
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

from crl.core.errors import InputError, unknown

VERSIONS = {"safety_gymnasium": "1.0.0", "omnisafe": "0.5.0"}
HOW_TO_INSTALL = (
    "run `make install-peers`, or without a checkout"
    " `pip install gdown imageio pyyaml seaborn tensorboard tqdm wandb xmltodict`"
    " and `pip install --no-deps safety-gymnasium==1.0.0 omnisafe==0.5.0`"
)

# Modules, a regular expression, and what replaces it.
REPAIRS = (
    # Gymnasium 1.0 moved or dropped these.
    ("safety_gymnasium.wrappers.env_checker", r"wrappers\.env_checker", "wrappers"),
    ("safety_gymnasium.wrappers.time_limit", r"wrappers\.time_limit", "wrappers"),
    ("safety_gymnasium.wrappers.autoreset", r"\.wrappers\.autoreset import", " import Wrapper as"),
    (
        "safety_gymnasium.wrappers.normalize",
        r"\.normalize( import .*), (RunningMeanStd)",
        r"\1; from gymnasium.wrappers.utils import \2",
    ),
    ("safety_gymnasium.utils.registration", r"from gymnasium\.wrappers\.compatibility .*", ""),
    ("safety_gymnasium.utils.registration", r"env_spec\.(autoreset|apply_api_compatibility)", "None"),
    ("safety_gymnasium.utils.registration", r"(autoreset|apply_api_compatibility)=False,", ""),
    # Only multi-agent tasks need gymnasium_robotics, and only videos need moviepy, which pins Pillow.
    ("safety_gymnasium", r"from \S+ import make_ma", ""),
    ("omnisafe.evaluator", r"from \S+ import save_video", ""),
    ("omnisafe.algorithms.model_based.base.pets", r"from \S+ import save_video", ""),
    # Python 3.11 refuses an array as the default of a dataclass field; without its type it is no field.
    ("safety_gymnasium.assets.*", r"color: np\.array =", "color ="),
    # NumPy 2 takes no array of one element for a number, and copy=False now forbids a copy.
    ("safety_gymnasium.bases.base_agent", r"jnt\(joint_id\)", "jnt(joint_id.item())"),
    ("safety_gymnasium.bases.base_agent", r"float\((self\.get_sensor\(sensor\))\)", r"\1.item()"),
    ("safety_gymnasium.bases.base_agent", r"copy=False", "copy=None"),
    ("safety_gymnasium.builder", r"copy=False", "copy=None"),
    # Gymnasium warns of an overflow when bounds are narrower than their space's type.
    ("safety_gymnasium.bases.base_agent", r"(\.astype\(np\.float32\))", r"\1.astype(float)"),
    # Not a fault: loading the sky's pictures takes 98% of every reset, and only cameras see them.
    ("safety_gymnasium.world", r"texture\.append\(\S+'skybox'\]\)", ""),
)


def import_peer(name: str) -> ModuleType:
    """The module "safety_gymnasium" or "omnisafe", repaired."""
    if name not in VERSIONS:
        raise unknown("peer", name, VERSIONS)
    _require_version(name)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if name == "omnisafe":
        os.environ.setdefault("WANDB_MODE", "disabled")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"{name} needs {error.name}, which is not installed: {HOW_TO_INSTALL}") from None


def _require_version(name: str) -> None:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:
        raise InputError(f"{name} is not installed: {HOW_TO_INSTALL}") from None
    if version != VERSIONS[name]:
        raise InputError(f"{name} {version} is installed, but {VERSIONS[name]} is needed: {HOW_TO_INSTALL}")


def _repairs_of(module: str) -> list[tuple[str, str]]:
    return [(old, new) for modules, old, new in REPAIRS if fnmatch(module, modules)]


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """From the source every time, so that Python's cache neither serves nor keeps another version."""
        source = self.get_source(fullname) or ""
        for old, new in _repairs_of(fullname):
            source = re.sub(old, new, source)
        return compile(source, self.path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _repairs_of(name) else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec
