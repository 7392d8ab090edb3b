"""The paper's experiments, with its claims beside our figures."""
