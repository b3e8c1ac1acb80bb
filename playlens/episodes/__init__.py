"""One episode and its rules of engagement; playing many in lockstep, or live."""
