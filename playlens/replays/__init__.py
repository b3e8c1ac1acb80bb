"""The replay file, the one stepper that plays it again, and verification."""
