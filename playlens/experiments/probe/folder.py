"""What a probe's folder holds."""

from collections.abc import Mapping
from pathlib import Path

from playlens.output.folder import JOURNALS, OutputFolder, remove_file
from playlens.output.manifest import FolderKind
from playlens.reports.html import REPORT

SUMMARY, JOURNAL = "probe.json", f"{JOURNALS}/probe.answers"
PROBE = FolderKind("probe", SUMMARY)


def probe_folder(path: Path, force: bool) -> OutputFolder:
    """Nothing says that the file and the agent are still what they were, so a finished probe is not taken up again."""
    home = OutputFolder(path, PROBE, force)
    home.give_up()
    home.refuse_strangers(REPORT, SUMMARY)
    return home


def begin_probe(home: OutputFolder, settings: Mapping[str, str]) -> None:
    home.begin(settings)
    home.claim([JOURNAL, REPORT, SUMMARY])


def finish_probe(home: OutputFolder) -> None:
    remove_file(home.writing / JOURNAL, home.writing)
    home.publish()
