"""The page that readers can check: the video, every request behind it, and the replays, in one file."""

import base64
import gzip
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from playlens.drawing import disclosures, wording
from playlens.drawing.caption import panel_names, verify_command
from playlens.episodes.assists import Acts, acting_on
from playlens.episodes.decision import Decision, Switches
from playlens.errors import InputError
from playlens.formatting import counted
from playlens.protocol.messages import to_wire
from playlens.replays.additions import MarkedRequest, marked_decisions
from playlens.replays.phases import Phase
from playlens.reports.html import write_page
from playlens.video.rendering import Movie
from playlens.video.timeline import Cursor, VideoFrame
from playlens.views.view import view_of

MAX_DECISIONS = 50_000
# Thirty seconds of play get this much video, which base 64 makes a third larger, so that the page stays under 10 MB.
VIDEO_KBITS, PER_SECONDS = 44_000, 30


def write_replay_page(path: Path, movie: Movie) -> None:
    rendering, cursors = movie.rendering, movie.rendering.cursors
    panels = _panels(cursors, movie.frames)
    with tempfile.TemporaryDirectory(prefix="playlens-page-") as scratch:
        movie.write(video := Path(scratch, "video.mp4"), _bit_rate(movie.frames, movie.seconds))
        encoded = _encoded(video.read_bytes())
    replays = [cursor.verified.replay for cursor in cursors]
    names = _download_names([replay.path for replay in replays])
    downloads = [
        {"name": name, "data": _encoded(_compressed(replay.path.read_bytes())), "found": cursor.verified.verification}
        | {"unfinished": replay.result is None}
        for name, replay, cursor in zip(names, replays, cursors, strict=True)
    ]
    times = [round(float(shown.seconds), 4) for shown in movie.frames]
    data = {"rate": float(movie.rate), "times": times, "panels": panels}
    write_page(
        path,
        "replay.html",
        title=rendering.clip.title or rendering.title,
        caption=rendering.closing_caption(),
        video=dict(zip(("width", "height"), rendering.size, strict=True)),
        movie=encoded,
        data=_encoded(_compressed(json.dumps(data).encode())),
        downloads=downloads,
        command=verify_command(replays, names),
    )


def _bit_rate(frames: Sequence[VideoFrame], seconds: float) -> int:
    """Return the kbit/s for a video of so many `seconds`."""
    played = float((frames[-1].seconds - frames[0].seconds) / frames[-1].pace)
    return min(round(VIDEO_KBITS * max(played / PER_SECONDS, 1) / seconds), 3000)


def _panels(cursors: Sequence[Cursor], frames: Sequence[VideoFrame]) -> list[dict[str, Any]]:
    """Return what the page's script shows, for the stretch of the games that `frames` cover."""
    labels = panel_names([one.verified.replay for one in cursors], [one.info.name or "" for one in cursors])
    panels, count = [], 0
    for cursor, label in zip(cursors, labels, strict=True):
        info, replay = cursor.info, cursor.verified.replay
        first, last = (shown.seconds * info.fps for shown in (frames[0], frames[-1]))
        steps: list[dict[str, Any]] = []
        for decision, switches, marked in marked_decisions(replay, cursor.verified.games.first(1)[0], info.sound):
            if decision.acted > last:
                break
            if decision.acted <= first:
                steps.clear()
            steps.append(_step(cursor, decision, switches, marked))
            if count + len(steps) > MAX_DECISIONS:
                raise InputError(f"a page holds {MAX_DECISIONS:,} decisions at most. Show a part, with --seconds.")
        count += len(steps)
        ending = wording.ending_words(
            replay.result.end if replay.result else "unfinished", float(cursor.seconds), cursor.death
        )
        panels.append(
            {
                "label": label,
                "about": disclosures.about_agent(info),
                "fps": info.fps,
                "frames": replay.frames,
                "ending": "; ".join(filter(None, [ending, wording.saving_words(cursor.death, info.fps)])),
                "steps": steps,
                "events": [event for event in _events(cursor, steps) if first <= event["frame"] <= last],
            }
        )
    return panels


def _step(cursor: Cursor, decision: Decision, switches: Switches, marked: MarkedRequest | None) -> dict[str, Any]:
    request, header = decision.request, cursor.info.header
    # As pairs and as text, since JavaScript reorders keys that look like numbers.
    wire = request and to_wire(request) | ({"images": request.images} if request.images else {})
    notes, troubles = [], []
    if decision.overridden:
        notes.append(wording.override_words(decision))
    if acting_on(Acts.SCENE, switches.assist) and decision.lead and request:
        notes.append("Code told the scene as it would be when the answer landed.")
    if view_of(switches.view).own:
        notes.append("This text was written by the author's own code, which may add advice.")
    if decision.error:
        troubles.append(f"The agent failed: {decision.error}")
    if decision.frames_late > 0:
        troubles.append(f"The answer came {counted(decision.frames_late, 'frame')} late.")
    if decision.truncated:
        troubles.append("The request was too long for the agent, and was cut.")
    return {
        "frame": decision.frame,
        "acted": decision.acted,
        "badges": [
            (text, "#{:02x}{:02x}{:02x}".format(*colour))
            for text, colour in disclosures.badges(header, (Phase(0, switches),))
        ],
        "clock": wording.clock_words(switches.clock),
        "marked": marked and marked._asdict() | {"options": list(marked.options.items())},
        "request": json.dumps(wire, indent=2, ensure_ascii=False),
        "removed": [a for a in cursor.info.actions if marked and a not in marked.options],
        "probabilities": decision.probabilities if header.agent.probabilities else None,
        "chosen": decision.chosen,
        "played": decision.executed,
        "by": decision.by,
        "overridden": decision.overridden,
        "late": decision.frames_late > 0,
        "failed": bool(decision.error),
        "notes": notes,
        "troubles": troubles,
    }


def _events(cursor: Cursor, steps: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    phases, death = cursor.verified.replay.tally.phases, cursor.death
    kinds = (
        ("overridden", "override", "code took over"),
        ("late", "late", "late answer"),
        ("failed", "late", "failed answer"),
    )
    found = [(step["acted"], kind, text) for step in steps for key, kind, text in kinds if step[key]]
    found += [(b.start, "toggle", wording.switch_words(a.switches, b.switches)) for a, b in pairwise(phases)]
    if death:
        found.append((death.frames, "death", wording.death_words(death)))
        if death.saving:
            found.append((death.acted, "chance", "last chance"))
    return [{"frame": frame, "kind": kind, "text": text} for frame, kind, text in sorted(found)]


def _download_names(paths: Sequence[Path]) -> list[str]:
    names = [path.name.removesuffix(".gz") + ".gz" for path in paths]
    counts = Counter(names)
    return [f"{index}_{name}" if counts[name] > 1 else name for index, name in enumerate(names, 1)]


def _compressed(content: bytes) -> bytes:
    return content if content.startswith(b"\x1f\x8b") else gzip.compress(content, mtime=0)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()
