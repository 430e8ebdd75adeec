"""The line of true points that scatter about it: the method, its likelihood, and the checks that widen its limits."""
