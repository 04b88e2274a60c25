"""MLflow as a view of the stored runs. No other package imports MLflow."""
