"""Version 2 of Doom's rules and words, which assumes nothing about the scenario."""
