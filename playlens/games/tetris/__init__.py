"""Tetris, where a move is a whole placement."""
