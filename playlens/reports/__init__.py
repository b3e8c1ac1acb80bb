"""Every HTML page, and the parts that they share."""
