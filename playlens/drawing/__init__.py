"""Panels, cards, layout and fonts. Videos and the window both draw with these."""
