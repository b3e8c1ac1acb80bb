"""Running someone else's program: its process, its calls to our server, and its score."""
