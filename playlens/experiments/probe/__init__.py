"""What an agent's answers to saved requests depend on."""
