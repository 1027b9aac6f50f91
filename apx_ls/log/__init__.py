"""The log: messages, turns, routing and day files."""
