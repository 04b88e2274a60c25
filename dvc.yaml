# The plan stage writes each other stage's settings, code fingerprint and model revision to
# data/plan. A stage therefore reruns when one of those changes, and for no other edit.
stages:
  plan:
    cmd: cogledger stage plan
    always_changed: true
    outs:
      - data/plan
      - revisions.json: {cache: false, persist: true}
  corpus:
    desc: Read and check the corpora, and assign the folds
    cmd: cogledger stage corpus
    deps: [data/plan/corpus.json, data/raw, data/external]
    outs: [data/corpus, data/folds]
  listen:
    desc: Transcribe and encode the audio. The recordings table has its hashes, and no label
    cmd: cogledger stage listen
    deps: [data/plan/listen.json, data/corpus/recordings.parquet, data/corpus/transcripts]
    outs: [data/text, data/audio]
  annotate:
    desc: Annotate each sentence, and compute the discourse features
    cmd: cogledger stage annotate
    deps: [data/plan/annotate.json, data/text]
    outs: [data/llm/annotate, data/annotations]
  rewrite:
    desc: Have the LLM rewrite each training speaker's anchor
    cmd: cogledger stage rewrite
    deps: [data/plan/rewrite.json, data/corpus, data/text]
    outs: [data/llm/rewrite, data/synthetic]
  embed:
    desc: Encode real and synthetic texts with the pretrained models
    cmd: cogledger stage embed
    deps: [data/plan/embed.json, data/corpus, data/text, data/synthetic]
    outs: [data/embeddings/real, data/embeddings/synthetic]
  baseline:
    desc: Linear models of one input each
    cmd: cogledger stage train baseline
    deps: [data/plan/baseline.json, data/corpus, data/folds, data/text, data/annotations,
           data/audio, data/embeddings/real]
    outs: [models/baseline]
  control:
    desc: 'Models of chance, length and confounds, which a method must beat'
    cmd: cogledger stage train control
    deps: [data/plan/control.json, data/corpus, data/folds, data/text, data/annotations, data/audio,
           data/embeddings/real]
    outs: [models/control]
  fusion:
    desc: Whisper frames and discourse features in a gated network
    cmd: cogledger stage train fusion
    deps: [data/plan/fusion.json, data/corpus, data/folds, data/text, data/annotations, data/audio]
    outs: [models/fusion]
  recurrence:
    desc: 'Character recurrence plots, a Siamese network and XGBoost'
    cmd: cogledger stage train recurrence
    deps: [data/plan/recurrence.json, data/corpus, data/folds, data/text]
    outs: [models/recurrence]
  augmentation:
    desc: 'PLS on sentence embeddings, with LLM rewrites for rare scores'
    cmd: cogledger stage train augmentation
    deps: [data/plan/augmentation.json, data/corpus, data/folds, data/text, data/embeddings/real,
           data/embeddings/synthetic, data/synthetic]
    outs: [models/augmentation]
  ensemble:
    desc: Weighted linear models of every input from the participant's speech
    cmd: cogledger stage train ensemble
    deps: [data/plan/ensemble.json, data/corpus, data/folds, data/text, data/annotations,
           data/audio, data/embeddings/real]
    outs: [models/ensemble]
  custom:
    desc: Your own scikit-learn estimators
    cmd: cogledger stage train custom
    deps: [data/plan/custom.json, data/corpus, data/folds, data/text, data/annotations, data/audio,
           data/embeddings/real, data/external, data/raw]
    outs: [models/custom]
  report:
    desc: Check the predictions, test each run against the controls, and write the report
    cmd: cogledger stage report
    deps: [data/plan/report.json, data/llm/annotate, data/llm/rewrite,
           data/corpus, data/folds, data/text, data/audio,
           data/annotations, data/synthetic, data/embeddings/real, data/embeddings/synthetic,
           models/baseline, models/control, models/fusion, models/recurrence, models/augmentation,
           models/ensemble, models/custom]
    outs:
      - reports/metrics.json: {cache: false}
      - reports/index.html
      - reports/plots
      - reports/tables
  register:
    desc: Register the runs in MLflow
    cmd: cogledger stage register
    always_changed: true
    deps: [reports/metrics.json]

metrics: [reports/metrics.json]
plots: [reports/plots]
