"""The functions that fit lines, and their results."""
