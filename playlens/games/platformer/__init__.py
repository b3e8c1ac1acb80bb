"""A side-scrolling platformer with generated levels."""
