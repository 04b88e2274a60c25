"""Every command as a function. `cogledger` re-exports the public ones.

They import what they need when called, since every pipeline stage loads this package.
"""
