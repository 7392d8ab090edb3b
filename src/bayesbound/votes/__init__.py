"""The Bayes error from several labels per item, with no features and no model."""

from bayesbound.votes.api import from_votes
from bayesbound.votes.result import VotesResult, summary

__all__ = ["VotesResult", "from_votes", "summary"]
