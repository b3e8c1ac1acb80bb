"""The one way to play many episodes: series, blocks, workers and Ray."""
