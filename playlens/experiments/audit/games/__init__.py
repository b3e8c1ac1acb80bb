"""Evidence from our own games: what is played, in what order, and checking it again."""
