"""Readers for maps: GeoJSON and other JSON, GeoPackage, GeoParquet, shapefiles, GPX and KML."""
