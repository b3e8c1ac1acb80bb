"""The Game contract, and the games that keep it."""
