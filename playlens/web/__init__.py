"""The browser: one page for live play and for replays. The game runs here, and the page only draws."""
