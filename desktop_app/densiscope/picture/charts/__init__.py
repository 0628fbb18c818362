"""The charts beside the scatter plot: the cluster tree, reachability and profiles."""
