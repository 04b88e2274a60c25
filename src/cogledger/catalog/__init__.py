"""Declarations of every input, family and setting.

Code is named by import path and loaded on demand, so nothing here imports a heavy library.
"""
