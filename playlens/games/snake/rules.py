"""The rules of Snake. A square is a number, counted row by row from the top left."""

import random
from typing import NamedTuple

SIDE = 10
SQUARES = SIDE * SIDE
#: Each direction's change of row and of column.
DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
FIRST_LENGTH = 3

#: From the head to the tail.
Body = tuple[int, ...]


def _neighbours(square: int) -> dict[str, int]:
    row, column = divmod(square, SIDE)
    places = {name: (row + down, column + right) for name, (down, right) in DIRECTIONS.items()}
    return {name: row * SIDE + column for name, (row, column) in places.items() if 0 <= row < SIDE > column >= 0}


#: For each square, the squares beside it by direction. A wall has none.
NEIGHBOURS = [_neighbours(square) for square in range(SQUARES)]


class Board(NamedTuple):
    body: Body
    #: None once the snake fills the board.
    food: int | None

    @property
    def heading(self) -> str:
        return direction_to(self.body[1], self.body[0])


def direction_to(square: int, neighbour: int) -> str:
    return next(name for name, beside in NEIGHBOURS[square].items() if beside == neighbour)


def first_board(draw: random.Random) -> Board:
    """The snake starts near the middle, heading up."""
    head = (4 + _below(2, draw)) * SIDE + 3 + _below(4, draw)
    body = tuple(head + SIDE * index for index in range(FIRST_LENGTH))
    return Board(body, place_food(body, draw))


def place_food(body: Body, draw: random.Random) -> int | None:
    free = sorted(set(range(SQUARES)).difference(body))
    return free[_below(len(free), draw)] if free else None


def is_legal(body: Body, direction: str) -> bool:
    """A snake cannot turn back on its neck. Running into anything else is legal, and fatal."""
    return NEIGHBOURS[body[0]].get(direction) != body[1]


def moved(board: Board, direction: str) -> Body | None:
    """Return the body after a move, or None after a crash. The tail's square is free, since the tail moves on."""
    head = NEIGHBOURS[board.body[0]].get(direction)
    if head is None or head in board.body[:-1]:
        return None
    return (head, *board.body) if head == board.food else (head, *board.body[:-1])


def _below(count: int, draw: random.Random) -> int:
    """Python promises the same numbers in every version for `random()` alone."""
    return int(draw.random() * count)


def legal_bodies(board: Board) -> dict[str, Body | None]:
    return {name: moved(board, name) for name in DIRECTIONS if is_legal(board.body, name)}
