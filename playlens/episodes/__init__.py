"""Playing one setup: assists, clocks, one episode, batches and live lanes."""
