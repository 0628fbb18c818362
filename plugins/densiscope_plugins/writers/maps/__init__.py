"""Writers for maps: GeoJSON, GeoPackage, GeoParquet, shapefiles, GPX and KML."""
