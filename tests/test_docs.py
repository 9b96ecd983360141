"""The manual's examples run, its links lead somewhere, and it names every setting."""

import re
from pathlib import Path

import pytest

from crl.core.registry import find
from crl.core.settings import setting_names
from crl.training.config import Config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLE.findall(page.read_text())), page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_in_the_reference():
    components = [
        ("learner", "ppo-lag"),
        ("curriculum", "scg"),
        ("multiplier", "pid"),
        ("multiplier", "adam"),
    ]
    names = [f"{kind}.{key}" for kind, name in components for key in find(kind, name).Settings.model_fields]
    reference = "".join((ROOT / "docs" / page).read_text() for page in ("settings.md", "augmentation.md"))
    assert [name for name in [*setting_names(Config), *names] if f"`{name}" not in reference] == []
