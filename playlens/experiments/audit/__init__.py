"""Who is playing: the conditions, the verdict and the report."""
