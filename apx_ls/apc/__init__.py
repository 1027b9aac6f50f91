"""The repository's side: project, git, agents, notes."""
