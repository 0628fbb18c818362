"""The built-in encoder, which turns texts into vectors with a pretrained model."""
