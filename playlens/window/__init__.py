"""The window: live play, and the replay viewer."""

import os

# Read by pygame as it is imported.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
