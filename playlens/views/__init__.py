"""A scene told to an agent. This is the one place where a request is built."""
