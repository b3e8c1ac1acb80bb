"""A race of lanes on one clock, with no screen. The window is a thin front end on this."""
