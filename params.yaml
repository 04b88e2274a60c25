# Git stores this file, so write no speaker id and no API key here.

corpus:
  # ISO 639 code, such as en or yue. null takes it from the transcripts, or else Whisper detects it.
  language: null
  # manual, asr, or auto: manual if every recording has one, else ASR.
  transcripts: auto
  # The text that models read: verbatim or clean.
  view: verbatim
  # Each speaker's first visit, or all.
  visits: all
  # The participant's speaker code, tag, tier or channel, where roles are ambiguous. A participant
  # column replaces it for its row.
  participant: null
  # The task to read from CHAT files, as @G or @Bg names it, or all.
  gem: null
  # In audio without time marks, auto separates the participant's voice from the examiner's, and
  # single takes all speech as the participant's.
  speakers: auto
  # The encoding of text files that are not Unicode. null detects it, or is Shift JIS if
  # corpus.language is ja.
  encoding: null
  # Your label table's column names, as in {label: Group}.
  columns: {}
  # Further columns of the label table that control/all reads, numeric or categorical, as in
  # [hearing, examiner].
  confounders: []

# Settings of the corpora that --external puts in data/external, by name, as in {pitt: {labels:
# {ProbableAD: AD}}}.
external: null

target:
  # The classes, controls first. [Control, [AD, MCI]] merges two as AD_MCI. Other labels stay in
  # score runs only. null takes the layout's classes, or else every label, controls first.
  classes: null
  # Several choices of classes, as in {ad: [Control, AD], mci: [Control, MCI]}. Each label run is
  # made once for each, as ensemble/label@mci, and without a contrast only if target.classes is set
  # too.
  contrasts: {}
  # mae_minority covers scores below this. null is 28 for MMSE and HDS, 26 for MoCA, and otherwise
  # the lower quartile.
  minority_below: null

# cookie-theft, cinderella, or a taxonomy file in the study. Annotation needs one. init sets it for
# a known layout.
task: cookie-theft

# Families or run names, as in [baseline, augmentation/none]. null is all. Only what they read is
# computed.
runs: null

llm:
  # none, local (in process) or openai (any compatible server).
  backend: local
  # The server's model name, or for local a hub name or a directory.
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  # The server's URL. null is OpenAI's. The key comes from OPENAI_API_KEY.
  base_url: null
  # Request options, sent unchanged, as in {temperature: 0.7}.
  options: {max_tokens: 96, temperature: 0.7, top_p: 0.9}
  # Another number sends every request again.
  replicate: 0
  # Must be true before text is sent to a host other than loopback.
  allow_remote: false
  # Use stored replies only. A missing one is an error.
  offline: false
  # The maximum number of new calls in one stage.
  max_calls: 5000
  # The maximum number of requests in flight.
  concurrency: 8
  # The timeout of one request, in seconds.
  timeout: 300
  # Retries after a server error, with back-off.
  retries: 5

annotate:
  # Replaces llm.model in this stage.
  model: null
  # Merged over llm.options in this stage. A null option is not sent.
  options: {}
  # llm or embedding. null is llm if llm.backend is openai.
  backend: null
  # The text to annotate: verbatim or clean.
  view: verbatim
  # A transcript with more sentences is sent in parts.
  sentences_per_call: 60

rewrite:
  # Replaces llm.model in this stage.
  model: null
  # Merged over llm.options in this stage. A null option is not sent.
  options: {}
  # Tell the LLM the speaker's score, as the paper does.
  show_score: true

whisper:
  # A Whisper checkpoint.
  model: openai/whisper-tiny
  # Whisper's 50 frames per second are averaged down to 1, 2, 5, 10, 25 or 50.
  frames_per_second: 5
  # Pad each segment to 30 s, as transformers does.
  pad: false

embedding:
  # A sentence encoder.
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

bert:
  # The encoder of baseline/bert.
  model: distilbert/distilbert-base-uncased

perplexity:
  # The ensembles' causal language model.
  model: distilbert/distilgpt2

fusion:
  # staged trains the acoustic branch first, stops on the loss and averages over segments. paper
  # trains end to end, stops on F1 and takes a majority vote.
  recipe: staged
  # The number of principal components of the frames. null is no PCA.
  projection: 64
  # The temporal network's units in each direction.
  width: 32
  # The dropout rate.
  dropout: 0.3
  # The scale of the input noise in training.
  noise: 1.0
  # AdamW's learning rate.
  learning_rate: 0.002
  # Segments per batch, or visits without audio.
  batch_size: 64
  # Epochs without improvement before early stopping.
  patience: 10
  # The maximum number of epochs.
  max_epochs: 200

recurrence:
  # The number of characters in a state.
  dimension: 1
  # The distance between a state's characters.
  delay: 1
  # States recur within this many standard deviations of the text's character codes. null requires
  # equal states.
  threshold: null
  # The image's width in pixels, 16 to 512.
  size: 64
  # Also run recurrence/padded with the family.
  padded: false
  # lean, or the paper's layers.
  network: lean
  # all pairs within a batch, or two drawn for each visit.
  pairs: all
  # The Siamese network's number of epochs.
  epochs: 50
  # Adam's learning rate.
  learning_rate: 0.003
  # XGBoost's grid: numbers of trees.
  trees: [50, 100]
  # XGBoost's grid: maximum depths.
  depths: [1, 3]
  # XGBoost's grid: learning rates.
  shrinkages: [0.1]
  # XGBoost's grid: fractions of rows.
  subsamples: [0.8]
  # The fraction of columns that each tree samples.
  columns: 0.3

augmentation:
  # The maximum number of synthetic samples per speaker. Each value is a run.
  k: [1, 2, 3, 4, 5, 6, 7]
  # The maximum number of PLS components.
  max_components: 10
  # The noise runs' scale, in standard deviations of each dimension.
  noise: 0.5
  # The number of seeds of each random run.
  seeds: 5

# Your own scikit-learn estimators, as in {svm: {estimator: sklearn.svm.SVC, features:
# [embedding]}}.
custom: null

evaluation:
  # The number of folds. loo leaves one speaker out, once, in score runs, and keeps five folds in
  # label runs.
  folds: 5
  # Repeats of cross-validation, each with new folds.
  repeats: 1
  # Seeds the folds and every fit.
  seed: 0
  # Sets each classifier's threshold on its training speakers, as in {specificity: 0.9} or
  # {sensitivity: 0.8}. null weights the classes equally.
  operating_point: null
  # The runs to score on the official test set, with their controls.
  test_runs: []
  # Refits on shuffled targets, for a p-value.
  permutations: 0
  # The families or runs to permute. Empty is all.
  permutation_runs: []

tracking:
  # Send models, replies and per-person rows to a tracking server too.
  share_private: false

# Worker processes on this machine. null is one per core.
workers: null

# A Dask scheduler's address, as in tcp://node1:8786.
cluster: null
