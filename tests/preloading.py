"""What the fork server loads, once for all the processes that tests start."""

import pytest  # noqa: F401
import scipy.sparse  # noqa: F401
import torch

import xlsp.training.run  # noqa: F401
from xlsp import HybridTreeCRF

emission = torch.zeros(1, 1, 1, requires_grad=True)
crf = HybridTreeCRF([0], emission, torch.zeros(1, 16), torch.zeros(1, 2, 1), torch.zeros(1))
crf.log_prob([[0]])  # loads the kernels
crf.search()
