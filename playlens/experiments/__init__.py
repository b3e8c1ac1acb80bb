"""The commands that say what to play, and what to make of the replays."""

#: The options of a setup that a branch takes from its replay alone.
NOT_OF_A_BRANCH = ("view", "history", "below", "control", "every", "speed")
