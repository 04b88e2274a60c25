"""HTML pages, the export and terminal output.

The modules `terminal`, `leaderboard` and `provenance` import neither matplotlib nor pandas.
"""
