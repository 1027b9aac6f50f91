"""What a step means: shell commands, patches, checks, claims."""
