"""An audit from outside: someone else's demo, run as a program against our server."""
