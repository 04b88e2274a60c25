"""The only code that joins a study's files to computation: stages, prediction and `init`."""
