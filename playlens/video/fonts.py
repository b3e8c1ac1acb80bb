"""The bundled font, and a system font for the scripts that it lacks."""

from functools import cache, lru_cache

import cv2

from playlens.files import ASSETS

# Families with Japanese, Chinese or Korean, on Linux, macOS and Windows.
FALLBACK_FILES = (
    "notosanscjk",
    "notosansjp",
    "hiragino",
    "ヒラギノ",
    "yugoth",
    "meiryo",
    "msgothic",
    "ipa",
    "arial unicode",
    "droidsansfallback",
)
# Latin, Greek, Cyrillic, punctuation and arrows come before this.
FIRST_FOREIGN = "\u2e80"


def font_for(text: str, bold: bool) -> cv2.FontFace:
    return (not text.isascii() and max(text) >= FIRST_FOREIGN and _system_font()) or _bundled(bold)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), font_for(text, bold), size)[2] if text else 0


@lru_cache(maxsize=4096)
def fitted(text: str, size: int, width: int, bold: bool = False) -> str:
    """`text` on one line, cut with an ellipsis if it is wider than `width`."""
    text = "".join(character if character.isprintable() else " " for character in text[:300])
    if text_width(text, size, bold) <= width:
        return text
    while text and text_width(text + "…", size, bold) > width:
        text = text[: -1 - len(text) // 20]
    return text.rstrip() + "…" if text else ""


def wrapped(text: str, size: int, width: int) -> list[str]:
    lines = []
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split(" "):
            if line and text_width(f"{line} {word}", size) > width:
                lines.append(line)
                line = "   "
            line = f"{line} {word}" if line else word
        lines.append(line)
    return lines


@cache
def _bundled(bold: bool) -> cv2.FontFace:
    return cv2.FontFace(str(ASSETS / "fonts" / ("Inter-Bold.otf" if bold else "Inter-Medium.otf")))


@cache
def _system_font() -> cv2.FontFace | None:
    from matplotlib.font_manager import findSystemFonts

    paths = sorted(findSystemFonts(), key=lambda path: ("regular" not in path.lower(), path))
    found = (path for name in FALLBACK_FILES for path in paths if name in path.lower())
    return next((cv2.FontFace(path) for path in found), None)
