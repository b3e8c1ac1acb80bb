"""The replay file, and all that is made from it: verification, pictures and video."""
