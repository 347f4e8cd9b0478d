import re
from dataclasses import fields
from pathlib import Path

import pytest

from whytree.problems import Invalid
from whytree.settings import Settings, variable_of


def test_the_manual_lists_exactly_the_settings_with_their_defaults_and_meanings():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert re.findall(r"^\| `WHYTREE_.*", manual, re.MULTILINE) == [
        f"| `{variable_of(setting.name)}` | `{default}` | {setting.metadata['meaning']} |"
        for setting in fields(Settings)
        for default in ["" if setting.default is None else setting.default]
    ]


def test_settings_are_read_from_the_environment_and_an_empty_one_is_unset(monkeypatch):
    monkeypatch.setenv("WHYTREE_HOME", "some/folder")
    monkeypatch.setenv("WHYTREE_WORKERS", "5")
    monkeypatch.setenv("WHYTREE_PORT", "")
    settings = Settings.from_environment()
    assert (settings.home, settings.workers, settings.port) == (Path("some/folder"), 5, 8000)


@pytest.mark.parametrize("value", ["0", "-1", "many", "1.5"])
def test_a_bad_setting_is_refused_by_name(monkeypatch, value):
    monkeypatch.setenv("WHYTREE_WORKERS", value)
    with pytest.raises(Invalid, match="WHYTREE_WORKERS"):
        Settings.from_environment()
