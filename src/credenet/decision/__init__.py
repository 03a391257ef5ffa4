"""From any classifier's probabilities to decisions: priors, costs and rejection.

Inference and decision are separate stages, so all of these change without refitting.
"""

from credenet.decision._priors import adjust_priors, combine, estimate_priors
from credenet.decision._rules import Decision, decide, reject_threshold
from credenet.decision._wrappers import CascadeClassifier, DecisionClassifier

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
