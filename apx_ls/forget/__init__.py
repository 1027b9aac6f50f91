"""Removing a message, a conversation or a text from the log and from every copy of ours."""
