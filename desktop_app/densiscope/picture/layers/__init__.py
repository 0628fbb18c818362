"""What is drawn over the points: outlines, labels, the eps circle and explanations."""
