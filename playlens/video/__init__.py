"""The timeline of a clip, and its encoding."""
