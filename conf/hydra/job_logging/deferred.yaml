# Hydra's default, except that the log file is opened on first use: a refused job creates none.
defaults:
  - default

handlers:
  file:
    delay: true
