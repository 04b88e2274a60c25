"""The sections of params.yaml that belong to no family.

A field is its setting's only declaration: params.yaml and the reference page are generated from it.
"""
