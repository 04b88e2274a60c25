"""XGBoost on character recurrence plots, through a Siamese network or summary measures."""
