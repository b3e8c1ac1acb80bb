"""Doom, on the ViZDoom engine."""
