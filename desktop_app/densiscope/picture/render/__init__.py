"""Turning a scene into pixels, shapes, a figure or SVG."""
