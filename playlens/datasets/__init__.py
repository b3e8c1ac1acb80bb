"""Users' tables and saved requests, read as people save them."""
