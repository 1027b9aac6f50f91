"""One module for each agent's files. A new agent is a `Reader`, listed in the registry."""
