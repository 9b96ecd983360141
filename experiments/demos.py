"""The five task demos on five seeds: `python experiments/demos.py [NAME ...]`.

One plain run joins them: `power` with 20 pairs.
Results go to results/demos.csv, one measure a row. Whatever is there already is not run again.
The first seed's figures go to the docs. The recipes were tuned on seeds from 100 up.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from PIL import Image

import crl
from crl.core.archive import atomically
from crl.core.registry import find
from crl.studies.rivals import shortfall

RESULTS = Path(__file__).with_name("results") / "demos.csv"
FIGURES = Path(__file__).parents[1] / "docs" / "figures"
RUNS = {"power-20": {"task": "power", "task.pairs": 20}}
NAMES = ("monitoring", "navigation", "power", "battery", "slicing", *RUNS)
SEEDS = (1, 2, 3, 4, 5)
UNREPORTED = ("episodes", "steps", "regret", "block_regret", "total_cost")


def run(name, out, seed):
    if name not in RUNS:
        return find("demo", name)(out, seed)
    summary = crl.train(out=out, seed=seed, settings=RUNS[name]).summary
    return summary | {"shortfall": shortfall(summary)}


def measure(name, seed):
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        summary = run(name, Path(folder), seed)
        measures = {"cpu_seconds": time.process_time() - start}
        if seed == SEEDS[0] and name not in RUNS:
            picture = (
                Image.open(Path(folder) / f"{name}.png")
                .convert("RGB")
                .quantize(256, Image.Quantize.FASTOCTREE)
            )
            picture.save(FIGURES / f"augmentation-{name}.png", optimize=True)
    measures |= {row["name"]: row["value"] for row in summary["constraints"]}
    measures |= {k: v for k, v in summary.items() if isinstance(v, int | float) and k not in UNREPORTED}
    values = [float(value) for value in measures.values()]
    return pd.DataFrame({"demo": name, "seed": seed, "measure": list(measures), "value": values})


def main(names):
    parts = [pd.read_csv(RESULTS)] if RESULTS.exists() else []
    done = {key for part in parts for key in zip(part["demo"], part["seed"], strict=True)}
    for name, seed in ((name, seed) for name in names for seed in SEEDS if (name, seed) not in done):
        parts.append(measure(name, seed))
        with atomically(RESULTS) as file:
            pd.concat(parts).to_csv(file, index=False, float_format="%.5g")
    values = pd.concat(parts).groupby(["demo", "measure"], sort=False)["value"]
    print(values.agg(["count", "min", "mean", "max"]).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
