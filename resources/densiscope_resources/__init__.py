"""Samples, icons and the plugin template."""
