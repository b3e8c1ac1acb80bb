"""Evidence from someone else's demo, and the rules that judge it from outside."""
