"""Any agent at /v1/systemone, with a log."""
