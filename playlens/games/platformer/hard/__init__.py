"""The hard platformer. The hero moves as in the plain one, and everything that it meets is different."""
