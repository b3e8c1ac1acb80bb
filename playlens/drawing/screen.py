"""The game's picture in a panel, with its markers and whatever must interrupt it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2

from playlens.drawing import paint, wording
from playlens.drawing.fonts import size_to_fit, wrapped
from playlens.drawing.paint import Box, fill, outline, pill, pill_width, write
from playlens.games.contract import Marker, Picture
from playlens.games.sprites import rgb
from playlens.replays.playback import Moment, PanelInfo

MARKER_COLOURS = {"enemy": rgb("#ff2d55"), "hazard": rgb("#ffe14d"), "pickup": rgb("#3df59a")}
# An override lasts a few frames, which is too short to see.
OVERRIDE_SHOWN_S = 0.45
SWITCH_SHOWN_S, LATE_SHOWN_S = 1.5, 0.6
# In a smaller picture, names on the markers would hide the game.
LABELLED_FROM_PX = 420


def draw_screen(screen: Picture, moment: Moment, info: PanelInfo, scale: float) -> None:
    height, width = screen.shape[:2]
    whole, size = Box(0, 0, width, height), max(round(16 * scale), 6)
    if moment.picture is None:
        fill(screen, whole, paint.BACKGROUND)
        for line, text in enumerate(wrapped(moment.facts[:2000], size, width - size, indent="   ")):
            write(screen, text, size // 2, round(size * (1.2 + 1.35 * line)), size, room=width - size)
    else:
        # Once it is over, names would show through the result.
        markers = [replace(marker, label="") for marker in moment.markers] if moment.end else moment.markers
        draw_game(screen, moment.picture, markers, moment.ghosts, scale)
    if moment.status:
        margin = size // 3
        x = max(width - pill_width(moment.status, size) - margin, 0)
        pill(screen, moment.status, x, margin + round(size * 0.75), size, paint.BACKGROUND, paint.TEXT, width)

    totals = moment.totals
    if totals.last_late and not moment.end and moment.frame - totals.last_late.acted < LATE_SHOWN_S * info.fps:
        late = f"answer {totals.last_late.frames_late * 1000 / info.fps:.0f} ms late"
        pill(screen, late, size // 3, height - round(size * 1.1), size, paint.ALARM, room=width)
    if moment.end:
        _draw_ending(screen, moment, info, scale)
    elif totals.decision and totals.decision.error:
        _draw_banner(screen, f"AGENT ERROR · {totals.decision.error}", paint.ALARM, size, shrinks=False)
    elif len(totals.phases) > 1 and moment.frame - totals.phases[-1].start < SWITCH_SHOWN_S * info.fps:
        switch = wording.switch_words(totals.phases[-2].switches, totals.switches)
        colour = paint.CODE if totals.switches.helped else paint.MODEL
        _draw_banner(screen, switch, colour, round(size * 1.2), shrinks=True)
    elif totals.last_override and moment.frame - totals.last_override.acted < OVERRIDE_SHOWN_S * info.fps:
        _draw_banner(screen, wording.override_words(totals.last_override), paint.CODE, round(size * 1.2), shrinks=True)
    elif moment.death and moment.death.saving and moment.frame >= (moment.death.acted or 0):
        _draw_banner(screen, wording.saving_words(moment.death, info.fps), paint.TEXT, round(size * 1.2), shrinks=True)
    if info.mark:
        _draw_banner(screen, info.mark, paint.CONTROL if info.sound else paint.ALARM, size, shrinks=True, low=True)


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
    strip = Box(0, height - round(size * 1.7) if low else 0, width, round(size * 1.7))
    fill(screen, strip, colour)
    size = size_to_fit(text, size, width - size, True, 8) if shrinks else size
    write(screen, text, width // 2, strip.middle, size, paint.INK, bold=True, align="centre", room=width - size)


def _draw_ending(screen: Picture, moment: Moment, info: PanelInfo, scale: float) -> None:
    height, width = screen.shape[:2]
    paint.dim(screen, 0.42)
    colour = {"won": paint.WON, "limit": paint.WON, "died": paint.ALARM, "error": paint.ALARM}.get(
        str(moment.end), paint.TEXT
    )
    large, small = max(min(round(48 * scale), height // 4), 8), max(min(round(24 * scale), height // 7), 6)
    word = wording.ENDINGS.get(str(moment.end), str(moment.end)).upper()
    seconds = moment.frame / info.fps
    lasted = f"{'all' if moment.end == 'limit' else 'after'} {seconds:.1f} s"
    detail = wording.ending_words(moment.end, seconds, moment.death) if moment.death else lasted
    lines = [(word, large, colour, True), (detail, small, paint.TEXT, False)]
    lines += [(saving, small, paint.WON, True)] if (saving := wording.saving_words(moment.death, info.fps)) else []
    y = (height - sum(paint.lines_height([text], size) for text, size, _, _ in lines)) // 2
    for text, size, ink, bold in lines:
        fit = size_to_fit(text, size, width - small, bold)
        y += paint.write_lines(screen, [text], width // 2, y, fit, ink, bold=bold, align="centre", room=width)
