"""The Agent contract, and every kind of agent. An agent sees a request and nothing else."""
