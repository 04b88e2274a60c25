"""The stages of dvc.yaml. Each module has a `run_stage(study)` that reads and writes files."""
