"""Who is playing: comparisons, audits, probes, and the server that records a demo."""
