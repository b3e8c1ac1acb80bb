"""The page that readers can check: the video, every request behind it, and the replays, in one file."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.errors import InputError
from playlens.protocol.messages import to_wire
from playlens.replays.additions import MarkedRequest, marked_decisions
from playlens.replays.phases import Phase
from playlens.video import disclosures, wording
from playlens.video.caption import Caption, panel_names, verify_command
from playlens.video.film import Projector
from playlens.video.pacing import Shot
from playlens.video.pages import write_page
from playlens.video.video import Video
from playlens.views.view import view_of

MAX_DECISIONS = 50_000
# Thirty seconds of play get this much video, which base 64 makes a third larger, so that the page stays under 10 MB.
VIDEO_KBITS, PER_SECONDS = 44_000, 30


def bit_rate(shots: Sequence[Shot], seconds: float) -> int:
    """In kbit/s, for a video of so many `seconds`."""
    played = float((shots[-1].seconds - shots[0].seconds) / shots[-1].pace)
    return min(round(VIDEO_KBITS * max(played / PER_SECONDS, 1) / seconds), 3000)


def panels_of(projectors: Sequence[Projector], shots: Sequence[Shot]) -> list[dict[str, Any]]:
    """What the page's script shows, for the stretch of the games that `shots` cover."""
    labels = panel_names([one.reel.replay for one in projectors], [one.cast.name or "" for one in projectors])
    panels, count = [], 0
    for projector, label in zip(projectors, labels, strict=True):
        cast, replay = projector.cast, projector.reel.replay
        first, last = (shot.seconds * cast.fps for shot in (shots[0], shots[-1]))
        steps: list[dict[str, Any]] = []
        for decision, conditions, marked in marked_decisions(replay, projector.reel.games.first(1)[0], cast.sound):
            if decision.acted > last:
                break
            if decision.acted <= first:
                steps.clear()
            steps.append(_step(projector, decision, conditions, marked))
            if count + len(steps) > MAX_DECISIONS:
                raise InputError(f"a page holds {MAX_DECISIONS:,} decisions at most. Show a part, with --seconds.")
        count += len(steps)
        ending = wording.ending_words(
            replay.result.end if replay.result else "unfinished", float(projector.seconds), projector.death
        )
        panels.append(
            {
                "label": label,
                "about": disclosures.about_agent(cast),
                "fps": cast.fps,
                "frames": replay.frames,
                "ending": "; ".join(filter(None, [ending, wording.saving_words(projector.death, cast.fps)])),
                "steps": steps,
                "events": [event for event in _events(projector, steps) if first <= event["frame"] <= last],
            }
        )
    return panels


def write(
    path: Path,
    title: str,
    caption: Caption,
    video: Video,
    shots: Sequence[Shot],
    rate: Fraction,
    projectors: Sequence[Projector],
    panels: list[dict[str, Any]],
) -> None:
    replays = [projector.reel.replay for projector in projectors]
    names = _download_names([replay.path for replay in replays])
    downloads = [
        {"name": name, "data": _encoded(_compressed(replay.path.read_bytes())), "found": projector.reel.verification}
        | {"unfinished": replay.result is None}
        for name, replay, projector in zip(names, replays, projectors, strict=True)
    ]
    data = {"rate": float(rate), "shots": [round(float(shot.seconds), 4) for shot in shots], "panels": panels}
    write_page(
        path,
        "video.html",
        title=title,
        caption=caption,
        video=video,
        movie=_encoded(video.path.read_bytes()),
        data=_encoded(_compressed(json.dumps(data).encode())),
        downloads=downloads,
        command=verify_command(replays, names),
    )


def _step(
    projector: Projector, decision: Decision, conditions: Conditions, marked: MarkedRequest | None
) -> dict[str, Any]:
    request, header = decision.request, projector.cast.header
    # As pairs and as text, since JavaScript reorders keys that look like numbers.
    wire = request and to_wire(request) | ({"images": request.images} if request.images else {})
    notes = [wording.override_words(decision)] * decision.overridden
    notes += ["Code told the scene as it would be when the answer landed."] * bool(
        "forecast" in conditions.assist and decision.lead and request
    )
    notes += ["This text was written by the author's own code, which may add advice."] * view_of(conditions.view).own
    troubles = [f"The agent failed: {decision.error}"] * bool(decision.error)
    troubles += [f"The answer came {wording.counted(decision.frames_late, 'frame')} late."] * (decision.frames_late > 0)
    troubles += ["The request was too long for the agent, and was cut."] * decision.truncated
    return {
        "frame": decision.frame,
        "acted": decision.acted,
        "badges": [
            (text, "#{:02x}{:02x}{:02x}".format(*colour))
            for text, colour in disclosures.badges(header, (Phase(0, conditions),))
        ],
        "clock": wording.clock_words(conditions.clock),
        "told": marked and marked._asdict() | {"options": list(marked.options.items())},
        "request": json.dumps(wire, indent=2, ensure_ascii=False),
        "removed": [a for a in projector.cast.actions if marked and a not in marked.options],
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


def _events(projector: Projector, steps: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    phases, death = projector.reel.replay.tally.phases, projector.death
    kinds = (
        ("overridden", "override", "code took over"),
        ("late", "late", "late answer"),
        ("failed", "late", "failed answer"),
    )
    found = [(step["acted"], kind, text) for step in steps for key, kind, text in kinds if step[key]]
    found += [(b.start, "toggle", wording.switch_words(a.conditions, b.conditions)) for a, b in pairwise(phases)]
    if death:
        found += [(death.acted, "chance", "last chance")] * bool(death.saving) + [
            (death.frames, "death", wording.death_words(death))
        ]
    return [{"frame": frame, "kind": kind, "text": text} for frame, kind, text in sorted(found)]


def _download_names(paths: Sequence[Path]) -> list[str]:
    names = [path.name + ".gz" * (not path.name.endswith(".gz")) for path in paths]
    counts = Counter(names)
    return [f"{index}_" * (counts[name] > 1) + name for index, name in enumerate(names, 1)]


def _compressed(content: bytes) -> bytes:
    return content if content.startswith(b"\x1f\x8b") else gzip.compress(content, mtime=0)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()
