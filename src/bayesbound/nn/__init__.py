"""The paper's variational bounds and network, as parts for your own PyTorch code."""

from bayesbound.nn.bounds import BayesBoundLoss
from bayesbound.nn.training import train

__all__ = ["BayesBoundLoss", "train"]
