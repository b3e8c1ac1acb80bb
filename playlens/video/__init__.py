"""Replays as pictures: panels, cards and encoding. The window and the viewer draw with this too."""
