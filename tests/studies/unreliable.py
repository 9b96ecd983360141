"""A user's teacher that misbehaves for as long as a certain file exists."""

import os
import time
from pathlib import Path

from crl import Curriculum
from crl.core.settings import Settings


class Faults(Settings):
    fault: str = "dawdle"
    switch: str = "broken"


class Teacher(Curriculum):
    Settings = Faults

    def __init__(self, contexts, problem, settings, rng):
        self.target, self.settings, self.rng = contexts.target, settings, rng

    def sample(self, count):
        return self.target.sample(count, self.rng)

    def report(self):
        switch = Path(self.settings.switch)
        if switch.exists():
            if self.settings.fault == "raise":
                raise ZeroDivisionError("the teacher slipped")
            if self.settings.fault == "die":
                os._exit(7)
            switch.with_name(f"pid-{os.getpid()}").touch()
            time.sleep(1)
        return {}
