"""Models that run in this process. Importing any of these modules imports torch."""
