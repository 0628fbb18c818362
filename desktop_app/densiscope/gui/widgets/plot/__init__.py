"""Drawing a scene, in a widget or into a file."""
