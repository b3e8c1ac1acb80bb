"""Requests and replies, verdict words, controls and saved requests. Knows no game and no model."""
