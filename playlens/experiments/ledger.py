"""Which blocks have been played. One counts as done once its entry exists, which is written after its replays."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from playlens.experiments.series import Played, Series
from playlens.files import write_json
from playlens.replays.reader import read_replay
from playlens.replays.recording import Recording
from playlens.replays.tally import DECIDED


class Ledger:
    def __init__(self, entries: Path, folder: Path) -> None:
        """`entries` is the folder that it writes in, and `folder` the one that holds the replays."""
        self._entries, self._folder = entries, folder
        self._paths: defaultdict[str, list[Path]] = defaultdict(list)
        for path in sorted(entries.glob("*.json")):
            self._paths[path.stem.rstrip("0123456789")].append(path)

    def blocks(self, series: Series) -> list[Played]:
        """Those whose replays are all still there."""
        blocks = []
        for path in self._paths[_stem(series)]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                entry = json.loads(path.read_bytes())
                recordings = [Recording.from_dict(row, self._folder) for row in entry["episodes"]]
                if all(recording.path.exists() for recording in recordings):
                    counts = Counter(entry["counts"])
                    # The first release did not store these, and a verdict needs them.
                    for recording in () if DECIDED in counts else recordings:
                        counts += read_replay(recording).tally.counts()
                    blocks.append(Played(recordings, counts))
        return blocks

    def add(self, series: Series, block: Played) -> None:
        rows = [r.to_dict() | {"path": r.path.relative_to(self._folder).as_posix()} for r in block.recordings]
        path = self._entries / f"{_stem(series)}{block.recordings[0].seed}.json"
        write_json(path, {"episodes": rows, "counts": block.counts})


def _stem(series: Series) -> str:
    return series.prefix.removeprefix("replays/").replace("/", "_")
