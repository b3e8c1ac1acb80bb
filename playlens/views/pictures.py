"""A frame in a request, and what a replay keeps of it."""

import base64
import hashlib
from typing import NamedTuple

import numpy as np

from playlens.errors import PlaylensError
from playlens.games.contract import Game
from playlens.protocol.messages import DIGEST


class Shown(NamedTuple):
    #: A PNG in base 64.
    image: str
    #: Of the pixels, since another PNG library may pack them differently.
    digest: str


def photograph(game: Game) -> Shown:
    import cv2

    picture = game.render()
    if not isinstance(picture, np.ndarray) or picture.dtype != np.uint8 or picture.shape[2:] not in ((3,), (4,)):
        raise PlaylensError("a picture needs the game's render() to return a height × width × 3 array of uint8.")
    pixels = np.ascontiguousarray(picture[..., :3])
    png = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_PNG_COMPRESSION, 3])[1]
    height, width = pixels.shape[:2]
    return Shown(
        base64.b64encode(png.data).decode(), f"{DIGEST}{hashlib.sha256(pixels.data).hexdigest()[:16]}:{width}x{height}"
    )
