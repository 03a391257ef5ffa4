"""The samplers' arithmetic as machine code for the processor at hand.

Nothing here is needed to understand the methods. `model.CompiledModel` computes what
`Model.error_and_gradient` and `leapfrog.leapfrog` define, and is tested against them.
"""
