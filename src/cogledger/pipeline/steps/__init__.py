"""The preprocessing that the stages share with prediction.

A step takes tables and explicit arguments, and returns tables. It knows nothing of a study.
"""
