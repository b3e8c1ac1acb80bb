"""The game's picture in a panel, with its markers and whatever must interrupt it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2

from playlens.games.contract import Marker, Picture
from playlens.games.sprites import rgb
from playlens.video import paint, wording
from playlens.video.fonts import text_width, wrapped
from playlens.video.paint import Box, fill, outline, pill, pill_width, write
from playlens.video.playback import Cast, Moment

MARKER_COLOURS = {"enemy": rgb("#ff2d55"), "hazard": rgb("#ffe14d"), "pickup": rgb("#3df59a")}
# An override lasts a few frames, which is too short to see.
OVERRIDE_SHOWN_S = 0.45
SWITCH_SHOWN_S, LATE_SHOWN_S = 1.5, 0.6
# In a smaller picture, names on the markers would hide the game.
LABELLED_FROM_PX = 420


def draw_screen(screen: Picture, moment: Moment, cast: Cast, scale: float) -> None:
    height, width = screen.shape[:2]
    whole, size = Box(0, 0, width, height), max(round(16 * scale), 6)
    if moment.picture is None:
        fill(screen, whole, paint.BACKGROUND)
        for line, text in enumerate(wrapped(moment.facts[:2000], size, width - size)):
            write(screen, text, size // 2, round(size * (1.2 + 1.35 * line)), size, room=width - size)
    else:
        # Once it is over, names would show through the result.
        markers = [replace(marker, label="") for marker in moment.markers] if moment.end else moment.markers
        draw_game(screen, moment.picture, markers, moment.ghosts, scale)
    if moment.status:
        margin = size // 3
        x = max(width - pill_width(moment.status, size) - margin, 0)
        pill(screen, moment.status, x, margin + round(size * 0.75), size, paint.BACKGROUND, paint.TEXT, width)

    story = moment.story
    if story.last_late and not moment.end and moment.frame - story.last_late.acted < LATE_SHOWN_S * cast.fps:
        late = f"answer {wording.counted(story.last_late.frames_late, 'frame')} late"
        pill(screen, late, size // 3, height - round(size * 1.1), size, paint.ALARM, room=width)
    if moment.end:
        _draw_ending(screen, moment, cast, scale)
    elif story.decision and story.decision.error:
        _draw_banner(screen, f"AGENT ERROR · {story.decision.error}", paint.ALARM, size, shrinks=False)
    elif len(story.phases) > 1 and moment.frame - story.phases[-1].start < SWITCH_SHOWN_S * cast.fps:
        switch = wording.switch_label(story.phases[-2].conditions, story.conditions)
        colour = paint.CODE if story.conditions.helped else paint.MODEL
        _draw_banner(screen, switch, colour, round(size * 1.2), shrinks=True)
    elif story.last_override and moment.frame - story.last_override.acted < OVERRIDE_SHOWN_S * cast.fps:
        _draw_banner(screen, wording.override_label(story.last_override), paint.CODE, size, shrinks=True)
    if cast.mark:
        _draw_banner(screen, cast.mark, paint.CONTROL if cast.sound else paint.ALARM, size, shrinks=True, low=True)


def draw_game(screen: Picture, picture: Picture, markers: list[Marker], ghosts: Sequence[Marker], scale: float) -> None:
    zoom = min(screen.shape[1] / picture.shape[1], screen.shape[0] / picture.shape[0])
    width, height = max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1)
    if screen.shape[1] - width > 3 or screen.shape[0] - height > 3:
        screen[:] = paint.CARD
        screen = Box((screen.shape[1] - width) // 2, (screen.shape[0] - height) // 2, width, height).of(screen)
    height, width = screen.shape[:2]
    # Area interpolation keeps enlarged pixel art crisp, but is slow to shrink by a fraction.
    method = cv2.INTER_AREA if zoom > 1 or zoom < 0.45 else cv2.INTER_LINEAR
    cv2.resize(picture[..., :3], (width, height), dst=screen, interpolation=method)
    margin, thickness, size = round(3 * scale), max(round(2 * scale), 1), max(round(13 * scale), 6)

    def box_of(marker: Marker) -> Box:
        return Box(*(round(n * zoom) for n in (marker.x, marker.y, marker.width, marker.height))).inset(-margin)

    for ghost in ghosts:
        paint.ghost(screen, box_of(ghost), paint.CODE, thickness)
    for marker in markers:
        box = box_of(marker)
        if marker.kind == "pit":
            # Any line across or up a pit makes it look solid, so it only glows at the bottom.
            paint.glow(screen, box.inset(margin), MARKER_COLOURS["enemy"], round(14 * zoom))
            continue
        colour = MARKER_COLOURS.get(marker.kind, paint.TEXT)
        outline(screen, box, colour, thickness)
        if marker.label and marker.kind == "enemy" and width >= LABELLED_FROM_PX * scale:
            pill(screen, marker.label, box.x, box.y - round(size * 0.75), size, colour, paint.TEXT)


def _draw_banner(screen: Picture, text: str, colour: paint.Colour, size: int, shrinks: bool, low: bool = False) -> None:
    height, width = screen.shape[:2]
    outline(screen, Box(0, 0, width, height), colour, max(size // 4, 2))
    strip = Box(0, (height - round(size * 1.7)) * low, width, round(size * 1.7))
    fill(screen, strip, colour)
    while shrinks and size > 8 and text_width(text, size, True) > width - size:
        size -= 1
    write(screen, text, width // 2, strip.middle, size, paint.INK, bold=True, align="centre", room=width - size)


def _draw_ending(screen: Picture, moment: Moment, cast: Cast, scale: float) -> None:
    height, width = screen.shape[:2]
    paint.dim(screen, 0.42)
    colour = {"won": paint.WON, "limit": paint.WON, "died": paint.ALARM, "error": paint.ALARM}.get(
        str(moment.end), paint.TEXT
    )
    large, small = max(round(32 * scale), 8), max(round(18 * scale), 6)
    word = wording.ENDINGS.get(str(moment.end), str(moment.end)).upper()
    detail = f"{cast.score_name} {wording.number(moment.score)} after {moment.frame / cast.fps:.1f} s"
    write(screen, word, width // 2, height // 2 - large // 2, large, colour, bold=True, align="centre", room=width)
    write(screen, detail, width // 2, height // 2 + small, small, align="centre", room=width)
