"""What the traces show: blame, diffs, checks and claims."""
