"""The commands that say what to play, and what to make of the replays."""
