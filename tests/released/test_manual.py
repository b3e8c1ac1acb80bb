"""What the last release's manual shows keeps working."""

import re
import shutil
import zipfile

import pytest

import playlens
from tests.manual import every_flag, has_examples, parse_commands, run_examples
from tests.support import ROOT, posix_only

MANUAL = ROOT / "tests" / "fixtures" / "9bb7173" / "manual.zip"
with zipfile.ZipFile(MANUAL) as archive:
    PAGES = {name: archive.read(name).decode() for name in archive.namelist() if name.endswith(".md")}
#: The flags that it shows of other programs, such as the benchmarks and scripts, and one that is no option.
NOT_OURS = {"--actors", "--columns", "--examples", "--minutes", "--rate", "--tutors", "--url", "--help"}


@pytest.mark.parametrize("name", PAGES)
def test_its_commands_parse(name):
    parse_commands(PAGES[name])


def test_every_flag_that_it_names_is_still_there():
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", "".join(PAGES.values())))
    assert named - {spelling for spellings in every_flag() for spelling in spellings} == NOT_OURS


def test_every_public_name_that_it_lists_is_still_there():
    table = PAGES["docs/commands.md"].partition("### Public names")[2].partition("###")[0]
    names = [name for row in re.findall(r"^\| (`.*?) \|", table, re.M) for name in re.findall(r"`(\w+)`", row)]
    assert "load_agent" in names
    assert [name for name in names if not hasattr(playlens, name)] == []


@posix_only
@pytest.mark.long
@pytest.mark.extended
@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if has_examples(text)])
def test_its_examples_run(name, tmp_path_factory):
    shutil.unpack_archive(MANUAL, release := tmp_path_factory.mktemp("manual"))
    run_examples(PAGES[name], release / "examples")
