"""What the tests in integration/text_study know about the study that they share."""

SPEAKER_COUNT = 16
STYLE_COUNT = 7
API_KEY = "sk-a-key-that-no-file-may-contain"
# A word in one speaker's written answer, by which tests detect leaked speech.
MARKER_WORD = "xylophonic"
BASELINE_RUNS = {"baseline/tfidf", "baseline/char-ngram-score", "baseline/sbert"}
REWRITE_RUNS = {
    f"augmentation/{name}" for name in ("random-k2", "similarity-k2", "similarity-auto")
}
# These run whether or not `runs` names them.
CONTROL_RUNS = {f"control/{name}" for name in ("chance", "chance-score", "all", "all-score")}
SELECTED_RUNS = [*sorted(BASELINE_RUNS), "augmentation", "fusion/lstm"]
