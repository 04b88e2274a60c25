"""The estimators. Each implements `evaluation.contract.Method`."""
