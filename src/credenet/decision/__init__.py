"""From any classifier's probabilities to decisions: priors, costs and rejection.

Inference and decision are separate stages, so all of these change without refitting.
"""

from credenet.decision._cascade import CascadeClassifier
from credenet.decision._classifier import DecisionClassifier
from credenet.decision._priors import adjust_priors, combine
from credenet.decision._rules import Decision, decide
from credenet.decision._shift import estimate_priors
from credenet.decision._threshold import reject_threshold

__all__ = [
    "CascadeClassifier",
    "Decision",
    "DecisionClassifier",
    "adjust_priors",
    "combine",
    "decide",
    "estimate_priors",
    "reject_threshold",
]
