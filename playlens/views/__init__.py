"""A scene as it is described to an agent. This is the one place where a request is built."""
