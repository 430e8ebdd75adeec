"""Do groups share a line? Tests of slope, elevation and shift, for any method."""
