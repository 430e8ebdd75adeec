"""The line of points that share errors: the method, its covariance matrices and its search."""
