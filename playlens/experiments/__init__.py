"""The one runner, and the commands that say what it plays and what to make of the replays."""
