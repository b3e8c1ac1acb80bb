"""Who is really playing. Each source gives an `Evidence`, `rules` judge it, and `wording` says the result."""
