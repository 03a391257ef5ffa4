"""The samplers' arithmetic as machine code for the processor at hand.

Nothing here is needed to understand the methods. `model.CompiledModel` computes what
`Model.error_and_gradient` defines and is tested against it, and `trajectory` runs `leapfrog` on it.
"""
