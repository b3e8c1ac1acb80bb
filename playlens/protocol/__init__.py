"""Requests and replies, outcome labels and controls."""
