"""Whytree's learners as scikit-learn estimators. They need the extra `sklearn`, and no service."""

from whytree.sklearn.estimator import WhytreeWarning
from whytree.sklearn.tasks import WhytreeClassifier, WhytreeRegressor

__all__ = ["WhytreeClassifier", "WhytreeRegressor", "WhytreeWarning"]
