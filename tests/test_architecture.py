import ast
import importlib.metadata
import inspect
import re
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import credenet

PACKAGE = Path(credenet.__file__).parent

# Each part may import from its own line and from those above it.
LAYERS = (
    ("_arrays", "_checks", "_errors", "_files", "_records", "_row_fields", "_tracing", "_wording"),
    ("decision", "metrics", "datasets"),
    ("_io",),
    ("_data",),
    ("_model",),
    ("_inference",),
    ("_fitted",),
    ("_problem",),
    ("_members",),
    ("_diagnosis",),
    ("_auto", "_update", "_explain"),
    ("_store",),
    ("_estimators",),
    ("_evaluation", "_effect", "_suggest", "_export", "plot", "_report"),
    ("_cli",),
    ("__init__", "__main__"),
)
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}

# A name that is added here has to be supported for good.
PUBLIC = {
    "credenet": """
        BayesianMLPClassifier BayesianMLPRegressor BayesianRBFRegressor CredenetError
        CredenetWarning average_effect compare_models evaluate export load read_table report
        sample_prior suggest""",
    "credenet.datasets": """
        make_gap_curve make_inverse_problem make_mirror_symmetry make_robot_arm make_two_classes
        two_classes_posterior""",
    "credenet.decision": """
        CascadeClassifier Decision DecisionClassifier adjust_priors combine decide estimate_priors
        reject_threshold""",
    "credenet.metrics": """
        calibration_line crps_scorer error_rates error_reject_curve error_tradeoff
        information_score mutual_information net_benefit nll_scorer prior_check regression_scores
        reliability_curve""",
    "credenet.plot": """
        calibration confusion coverage density effect error_reject evidence explanation fit
        interaction predictions prior_curves prior_surface relevance survival traces""",
}
METHODS = {
    "drift",
    "explain",
    "fit",
    "relevance",
    "predict",
    "predict_distribution",
    "novelty",
    "input_gradients",
    "thin",
    "update",
    "save",
}


def imports_of(path):
    """Every dotted name that a file imports, within functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """Pairs of a file's place in the package and an imported name, each as a tuple of parts."""
    return [
        (path.relative_to(PACKAGE).with_suffix("").parts, tuple(name.split(".")))
        for path in PACKAGE.rglob("*.py")
        for name in imports_of(path)
    ]


def test_imports_flow_one_way(imports):
    assert {place[0] for place, _ in imports} <= DEPTHS.keys()
    upward = [
        (place, name)
        for place, name in imports
        if name[0] == "credenet"
        and DEPTHS.get(name[1] if name[1:] else "", DEPTHS["__init__"]) > DEPTHS[place[0]]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle(imports):
    modules = {place[:-1] if place[-1] == "__init__" else place for place, _ in imports}
    needs, parts = defaultdict(set), defaultdict(set)
    for place, name in imports:
        if name[0] == "credenet":
            imported = name[1:] if name[1:] in modules else name[1:-1]
            needs[place[:-1] if place[-1] == "__init__" else place].add(imported)
            parts[place[0]] |= set(imported[:1]) - {place[0]}
    for graph in (needs, parts):
        assert len(list(TopologicalSorter(graph).static_order())) >= len(graph) > 10


def test_a_fitted_model_needs_no_engine(imports):
    uses = {
        (place[0], name[2:]) for place, name in imports if name[:2] == ("credenet", "_inference")
    }
    fitting = ("_inference", "_members", "_diagnosis", "_auto", "_update", "_evaluation")
    outside = {use for use in uses if use[0] not in fitting}
    # A long table is predicted by the compiled forward pass, which is imported only then.
    assert outside == {("_fitted", ("compiled", "model", "predict"))}


def test_only_the_engines_import_a_compiler(imports):
    compilers = ("jax", "numba", "llvmlite")
    assert {place[0] for place, name in imports if name[0] in compilers} == {"_inference"}


def test_the_public_modules_are_the_intended_ones():
    paths = (path.relative_to(PACKAGE.parent).with_suffix("") for path in PACKAGE.rglob("*.py"))
    names = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    assert {name for name in names if "._" not in name} == PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_public_names_are_the_intended_ones_and_are_documented(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


@pytest.mark.parametrize(
    ("name", "methods"),
    [
        ("BayesianMLPRegressor", METHODS | {"score"}),
        ("BayesianRBFRegressor", METHODS | {"score"}),
        ("BayesianMLPClassifier", METHODS | {"score", "predict_proba", "estimate_priors"}),
    ],
)
def test_the_estimators_add_only_the_intended_methods(name, methods):
    functions = inspect.getmembers(getattr(credenet, name), inspect.isfunction)
    own = {name for name, function in functions if function.__module__.startswith("credenet")}
    assert {name for name in own if not name.startswith("_")} == methods


def test_the_package_imports_what_it_declares_and_declares_what_it_imports(imports):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    required = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in project["dependencies"]}
    imported = {name[0].replace("sklearn", "scikit_learn") for _, name in imports}
    optional = {"distributed", "onnx", "pyreadstat"}
    assert imported - sys.stdlib_module_names - optional == required | {"credenet"}


def test_the_version_is_the_installed_one():
    assert credenet.__version__ == importlib.metadata.version("credenet")


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py"))
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert {name for name in names if names.count(name) > 1} == set()
