"""What all writers need."""
