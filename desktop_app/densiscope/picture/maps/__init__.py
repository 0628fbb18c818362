"""Maps: projections, coastlines and street tiles."""
