"""The commands. They import torch only after reading their arguments."""
