# The prompt that turns a speaker's text into one spoken-style monologue for each style.
# After an edit, `dvc repro` asks for new rewrites and redoes only the runs that read them.
#
#   $text        the speaker's written answer, or their transcript if they wrote none
#   $words       the number of words in $text
#   $language    the corpus's language, as in "English"
#   $score_note  the `score` sentence, or nothing if rewrite.show_score is false
#   $style       one line of `styles`
#
# `score` takes $score and $scale, as in 27 and MMSE. Write $$ for a dollar sign. Keep $style at
# the end: a speaker's prompts then share their start, which a model has to read only once.
system: >-
  You rewrite a person's text as a monologue that they might say aloud, keeping the content and
  adding no facts. Reply with the monologue only, as plain text, and never mention a test or a
  score. $score_note

user: |-
  Rewrite this text as speech, in $language, in about $words words:
  $text

  Style: $style
  Rewritten text:

score: The person's $scale score is $score, so let the speech fit that level of cognition.

styles:
  conversational: Casual, as if chatting with a friend.
  storytelling: Told as a story, one event after another.
  reflective: Thoughtful, as if thinking aloud.
  emotional: Full of the speaker's feelings.
  concise: Short, plain sentences.
  hesitant: Halting, with fillers and restarts.
  digressive: Wandering off the point and back.
