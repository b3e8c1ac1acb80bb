"""Outcomes. A snake that can reach its own tail can follow it for ever, so that is what makes a move safe."""

from collections.abc import Iterator

from playlens.formatting import counted
from playlens.games.contract import Outcome
from playlens.games.snake.rules import DIRECTIONS, NEIGHBOURS, SIDE, SQUARES, Board, Body, legal_bodies

# Sets of squares are the bits of a number, so that a whole front spreads in a few shifts.
EVERY_SQUARE = (1 << SQUARES) - 1
LEFT_EDGE = sum(1 << square for square in range(0, SQUARES, SIDE))
RIGHT_EDGE = LEFT_EDGE << SIDE - 1


def _fronts(start: int, walls: Body) -> Iterator[int]:
    """Yield the squares that are first reached in no steps, in one, in two and so on."""
    front = 1 << start
    unseen = EVERY_SQUARE & ~sum(1 << square for square in walls) & ~front
    while front:
        yield front
        front = unseen & _beside(front)
        unseen &= ~front


def _beside(squares: int) -> int:
    return squares << SIDE | squares >> SIDE | (squares & ~RIGHT_EDGE) << 1 | (squares & ~LEFT_EDGE) >> 1


def free_space(body: Body) -> int:
    """Return how many empty squares the head can reach."""
    return sum(front.bit_count() for front in _fronts(body[0], body)) - 1


def _steps_to_tail(body: Body) -> int | None:
    """Return the steps to the first square that the tail has left by then, even if food on the way delays it."""
    left = 0
    for steps, front in enumerate(_fronts(body[0], body), 1):
        left |= 1 << body[-min(max(steps - 1, 1), len(body))]
        if _beside(front) & left:
            return steps
    return None


def _steps_to_safe_food(body: Body, food: int) -> int | None:
    """Return the length of the shortest way to the food, if the tail is still in reach at its end.

    Two such ways are tried: the one that goes up or down first, and the one that goes sideways first.
    """
    fronts = []
    for front in _fronts(food, body[1:]):
        if front >> body[0] & 1:
            break
        fronts.append(front)
    else:
        return None
    for preferred in (0, -1):
        after = body
        for front in reversed(fronts):
            head = [square for square in NEIGHBOURS[after[0]].values() if front >> square & 1][preferred]
            after = (head, *after) if head == food else (head, *after[:-1])
        if len(after) == SQUARES or _steps_to_tail(after) is not None:
            return len(fronts)
    return None


def outcomes(board: Board) -> dict[str, Outcome]:
    assert board.food is not None
    bodies = legal_bodies(board)
    alive = {name: body for name, body in bodies.items() if body}
    to_tail = {name: steps for name, body in alive.items() if (steps := _steps_to_tail(body)) is not None}
    ways = {name: _steps_to_safe_food(alive[name], board.food) for name in to_tail}
    to_food = {name: steps for name, steps in ways.items() if steps is not None}
    # With no safe way to the food, the long way round to the tail opens the most room.
    merits = {name: -steps for name, steps in to_food.items()} or to_tail
    found = {}
    for name, body in bodies.items():
        if body is None:
            wall = name not in NEIGHBOURS[board.body[0]]
            found[name] = Outcome("fatal", f"Hits {'the wall' if wall else 'its own body'}.", -1000)
            continue
        space = free_space(body)
        room = f"with {counted(space, 'free square')} in reach."
        if name not in to_tail:
            best_left = not to_tail and space == max(map(free_space, alive.values()))
            found[name] = Outcome("neutral" if best_left else "bad", f"Cuts it off from its tail, {room}", space - 500)
        elif merits.get(name) != max(merits.values()):
            found[name] = Outcome("neutral", f"Takes a longer way, {room}", 0)
        else:
            steps = to_food.get(name)
            does = f"Leaves the food {counted(steps, 'move')} away" if steps else "Eats the food"
            value = 1 + _sides_covered(body) / 10
            found[name] = Outcome("good", f"{does if to_food else 'Follows its tail'}, {room}", value)
    return found


def _sides_covered(body: Body) -> int:
    """A snake that keeps to walls and to itself leaves the free squares in one piece."""
    return len(DIRECTIONS) - sum(square not in body for square in NEIGHBOURS[body[0]].values())
