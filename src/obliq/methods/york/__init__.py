"""York regression: the method, its search for the least chi-square, and its resistant line."""
