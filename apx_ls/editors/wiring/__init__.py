"""Adding our hook and server to a coding agent's own settings, and taking them out again."""
