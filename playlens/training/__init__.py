"""Training a decider: examples, losses, calibration and checkpoints."""
