"""Scores an int8 model file on labelled pictures, through the pipeline that a node runs. Needs no training library."""

from model_training.evaluation.evaluate import evaluate
from model_training.evaluation.result import Evaluation
from model_training.evaluation.summary import summary

__all__ = ["Evaluation", "evaluate", "summary"]
