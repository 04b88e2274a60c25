"""The tables that stages exchange. Their checks and their reference page derive from here."""
