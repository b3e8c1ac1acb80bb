"""A run: its plan, its folder, its stored answers, and the runner that plays its episodes."""
