"""`play` and `watch`, in a window or a browser."""
