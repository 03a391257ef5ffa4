from . import datasets as datasets
from . import decision as decision
from . import metrics as metrics
from . import plot as plot
from ._data.reading import read_table as read_table
from ._effect.average import average_effect as average_effect
from ._errors import CredenetError as CredenetError
from ._errors import CredenetWarning as CredenetWarning
from ._estimators.classifier import BayesianMLPClassifier as BayesianMLPClassifier
from ._estimators.comparison import compare_models as compare_models
from ._estimators.loading import load as load
from ._estimators.regressor import BayesianMLPRegressor as BayesianMLPRegressor
from ._estimators.regressor import BayesianRBFRegressor as BayesianRBFRegressor
from ._evaluation.evaluate import evaluate as evaluate
from ._export.export import export as export
from ._model.prior_samples import sample_prior as sample_prior
from ._report.report import report as report
from ._suggest.suggest import suggest as suggest

__version__: str
