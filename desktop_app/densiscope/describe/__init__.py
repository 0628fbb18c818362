"""What is said of a finished run: the cluster table, profiles, names, anomalies and scores."""
