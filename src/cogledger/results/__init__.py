"""Stored runs: their records and files, audits, comparisons, verification and history."""
