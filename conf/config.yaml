# Every option and its default. The presets in data/, model/ and optim/ change some of them.
defaults:
  - _self_
  - data: geoquery
  - model: paper
  - optim: adamw
  - launcher: null
  - override hydra/job_logging: deferred

lang: en          # a language of the data, a list such as [en,de], or all
J: 2              # model=paper: the window network sees 2J+1 words; null leaves it out
rank: null        # of the cross-lingual embeddings; 0 leaves them out; null: the paper's value, or 20
seed: 0
device: auto      # auto (the CPU), cpu, cuda or cuda:N
threads: null     # CPU threads; null leaves the choice to torch
fold: null        # score this fold of the training set, and never touch the test split
folds: 5          # so fold=0 is the paper's 80/20 protocol
overwrite: false  # replace the run that the output directory holds

data:
  name: geoquery
  split: standard         # geoquery: standard, template, length or tmcd; overnight: calendar or blocks
  train: null             # data=files: .tsv, .csv, .json, .jsonl, .xlsx, .corpus or Rasa's .yml
  dev: null
  test: null
  sentence_column: sentence
  form_column: form
  notation: null          # functional, sexpr, lambda, top, json or sql; null detects it
  lexicon: null           # a table of phrases and the constants that they name
  signatures: null        # lines such as: State -> next_to(State)
  unordered: []           # functions whose arguments have no order
  database: null          # an SQLite file, on which SQL forms are executed and scored
  executor: null          # {_target_: ...}, which makes a function from a form to its answer
  domain: null            # {_target_: ...}: your own Domain class, and its fields
  target: null            # score this language, after training on `lang` and on `shots` of its own examples
  shots: 0

model:
  name: paper
  scorer: null            # {_target_: ...}: your own Scorer class, and its options
  merge_types: false      # in a typed corpus, types that many functions treat alike become one
  # The network
  width: 64               # of word vectors
  hidden: 100             # units in the window network, or in each direction of the LSTM
  dropout: 0.3
  vectors: null           # a word2vec text file to initialize the word vectors from
  # A pretrained encoder: optional for model=best, required by model=multilingual
  encoder: null           # a Hugging Face encoder's name or directory
  encoder_layers: 1       # how many of its top layers are averaged
  encoder_cased: false    # it reads the words as typed, and not normalized
  finetune: false         # model=best: train that encoder too
  # Lexical priors, for model=best and multilingual
  trigger_bonus: 0.0      # the score of a word for a function that it triggers
  alignment_bonus: 0.0    # the initial score of a word that is always aligned with a function
  # Regularization
  word_dropout: 0.05      # how often a training word is replaced by the unknown word
  rare_dropout: 0.0       # added to that for a word that occurs once; for n times, 1/n of this
  span_dropout: 0.0       # model=best and multilingual: how often a training sentence has no span scores
  rare_margin: 0.0        # the training margin of a unit that occurs once; for n times, 1/√n of this; null: 2, or 0 for flat forms
  # Decoding
  decoding: form          # form: the most probable form; viterbi: that of the best hybrid tree
  temperature: 0.8        # divides all scores after training, to calibrate probabilities
  rerank: false           # rescore the best forms by features of the whole sentence and tree

optim:
  name: adamw
  epochs: 20              # null: up to 25, and fewer for a larger corpus
  early_stopping_epochs: null  # stop after this many epochs with no better dev score, and keep the best weights
  min_steps: 200          # a small corpus gets more epochs, to reach this many steps
  batch: 32
  lr: 0.003               # for networks
  table_lr: 0.15          # for the weights of single features
  encoder_lr: 0.0001      # for a fine-tuned encoder
  weight_decay: 0.01
  table_decay: 0.01
  clip: 5.0               # the largest gradient norm
  iterations: 150         # optim=paper: of L-BFGS, and then of Adam; model=generative: of EM
  l2: 0.01                # optim=paper
  smoothing: 0.01         # model=generative: added to every expected count

hydra:
  output_subdir: null     # xlsp writes .hydra itself, once it has accepted the directory
  callbacks:
    launcher:
      _target_: xlsp.cli.launchers.LauncherCallback
  job:
    name: train
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}_${xlsp.token:}
  sweep:
    subdir: ${xlsp.run_name:${hydra.overrides.task}}
