"""OmniSafe's side of omnisafe_speed.py. It runs on their stack, and prints steps per CPU second."""

import contextlib
import dataclasses
import io
import json
import sys
import tempfile
import time

import numpy as np

real_dataclass = dataclasses.dataclass


def tolerant_dataclass(cls=None, /, **options):
    """Python 3.11 refuses an array as a field's default, and Safety-Gymnasium has some."""
    if cls is None:
        return lambda later: tolerant_dataclass(later, **options)
    for name in vars(cls).get("__annotations__", ()):
        if isinstance(value := vars(cls).get(name), np.ndarray):
            setattr(cls, name, dataclasses.field(default_factory=value.copy))
    return real_dataclass(cls, **options)


def remove_skybox():
    import xmltodict

    unparse = xmltodict.unparse

    def without_sky(tree):
        assets = tree["mujoco"]["asset"]
        assets["texture"] = [texture for texture in assets["texture"] if texture.get("@type") != "skybox"]
        return unparse(tree)

    xmltodict.unparse = without_sky


def main(task, steps, skybox):
    dataclasses.dataclass = tolerant_dataclass
    import omnisafe

    if skybox == "no":
        remove_skybox()
    with tempfile.TemporaryDirectory() as logs, contextlib.redirect_stdout(io.StringIO()):
        settings = {
            "train_cfgs": {"total_steps": int(steps), "torch_threads": 1},
            "logger_cfgs": {"log_dir": logs},
        }
        algorithm = omnisafe.Agent("PPOLag", task, custom_cfgs=settings).agent
        start = time.process_time()
        algorithm.learn()
        seconds = time.process_time() - start
    print(
        json.dumps({"speed": int(steps) / seconds, "passes": algorithm.logger._current_row["Train/StopIter"]})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
