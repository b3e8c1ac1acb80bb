"""The part of a setup that a person can switch during play."""

from typing import NamedTuple

from playlens.episodes.assists import Assist
from playlens.episodes.decision import Decision
from playlens.episodes.setup import Setup
from playlens.views.view import PROSE, view_of


class Conditions(NamedTuple):
    assist: Assist
    clock: str
    speed: float
    #: As a replay names it.
    view: str = PROSE

    @classmethod
    def of(cls, setup: Setup) -> "Conditions":
        return cls(setup.assist, setup.clock, setup.speed, str(view_of(setup.view).public))

    @property
    def helped(self) -> bool:
        """A user's view is code, and may hide advice."""
        return bool(self.assist) or view_of(self.view).own

    def after(self, decision: Decision) -> "Conditions":
        assist = self.assist if decision.assist is None else decision.assist
        return Conditions(
            assist, decision.clock or self.clock, decision.speed or self.speed, decision.view or self.view
        )
