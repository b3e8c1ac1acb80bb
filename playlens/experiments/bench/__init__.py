"""`bench`: one ranking of any agents across games."""
