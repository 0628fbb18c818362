"""Where each row goes on the plot, and the plot's axes."""
