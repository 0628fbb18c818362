"""Clustering many files with the same settings."""
