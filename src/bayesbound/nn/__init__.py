"""The paper's variational bounds and network, as parts for your own PyTorch code."""

from bayesbound.nn.bounds import BayesBoundLoss
from bayesbound.nn.divergence import DivergenceEstimate, FDivergence
from bayesbound.nn.networks import PaperCNN
from bayesbound.nn.training import train

__all__ = ["BayesBoundLoss", "DivergenceEstimate", "FDivergence", "PaperCNN", "train"]
