"""The moment lines, which need only a summary of the points: their fused kernels, behind the one contract."""
