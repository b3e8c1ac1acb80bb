"""Snake on a board of ten by ten."""
