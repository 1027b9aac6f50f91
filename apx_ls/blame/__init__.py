"""Who wrote the code: blame for lines and commits, and diffs of turns."""
