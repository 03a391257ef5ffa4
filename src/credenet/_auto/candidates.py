"""The members that a table is offered. An engine or a design that the user named has no rivals."""

import numpy as np

from credenet._data.encoding import Encoding
from credenet._members import closed_form
from credenet._members.member import Member
from credenet._members.sampling import (
    Design,
    Sampled,
    build_target,
    principal_components,
    row_order,
)
from credenet._members.sampling_plan import Plan, plan_samplers
from credenet._problem.folds import count_cases
from credenet._problem.options import Options
from credenet._problem.problem import Problem

TINY_TABLE = 200  # rows
# A flexible member can imitate a linear one, so it starts with more of the weight.
_FLEXIBLE, _LINEAR = 2.0, 1.0
# A closed form holds every input of every row, and solves a system of the fewer of the two.
_MOST_CELLS = 20_000_000
_MOST_EQUATIONS = 1000
_MOST_LAYER_INPUTS = 1000
_MOST_CASES = 1_000_000  # that counts stand for. With more, rounding would outweigh a weak prior.


def list_members(
    problem: Problem, encoding: Encoding, plan: Plan, options: Options
) -> list[Member]:
    """The first is a network that suits any table."""
    plain, order = encoding.without_ramps(), row_order(problem, options)
    designs = {
        "linear model" if options.is_linear else "smooth network": Design(plain, plan.smooth)
    }
    if encoding.is_ramp.any():
        designs["stepped network"] = Design(encoding, plan.stepped)
    if (projection := principal_components(problem, plain, options)) is not None:
        designs["network on principal components"] = Design(plain, plan.smooth, projection)
    # A closed form has no effects of groups and no constraints, and takes a limit for a value.
    is_constrained = problem.rows.groups is not None or bool(options.monotonic)
    is_open = options.is_open and options.method == "hmc"
    if is_open and (is_constrained or problem.likelihood.is_censored):
        designs["linear model"] = Design(plain, ())

    targets = [build_target(problem, design, options) for design in designs.values()]
    samplers = plan_samplers(plan, targets, options, is_stack=is_open or len(targets) > 1)
    members: list[Member] = []
    for (name, design), sampler, target in zip(designs.items(), samplers, targets, strict=True):
        prior = _FLEXIBLE if design.layers else _LINEAR
        members.append(Sampled(name, prior, design, sampler, target, order, problem))
    if not is_open or is_constrained or encoding.n_inputs * len(order) > _MOST_CELLS:
        return members

    is_small = min(plain.n_inputs, len(order)) <= _MOST_EQUATIONS
    is_narrow, is_tiny = encoding.n_inputs <= _MOST_LAYER_INPUTS, len(order) <= TINY_TABLE
    data, repeats = problem.encode(encoding).take(order), count_cases(problem.rows)[order]
    repeats = np.ceil(repeats * min(_MOST_CASES / repeats.sum(), 1)).astype(int)
    shared = problem.likelihood, encoding, data, order, repeats, options.effort
    return members + [
        closed_form.ClosedForm(name, prior, recipe, *shared)
        for name, prior, recipe, suits in (
            ("dense linear model", _LINEAR, closed_form.dense_linear, is_small),
            ("sparse linear model", _LINEAR, closed_form.sparse_linear, is_small),
            ("rough wide layer", _FLEXIBLE, closed_form.rough_layer, is_narrow and plan.n_ramps),
            ("smooth wide layer", _FLEXIBLE, closed_form.smooth_layer, is_narrow and is_tiny),
        )
        if suits
    ]
