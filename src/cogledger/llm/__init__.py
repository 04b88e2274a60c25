"""The ledger, the LLM back ends and prompt templates. No other package calls a model server."""
