"""Loading corpora: users' files and the public data sets."""
