"""A race of lanes on one clock, and replays in step, with no screen. The window and the browser draw these."""
