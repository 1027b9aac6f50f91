"""What bears on a question, and the context for a prompt."""
