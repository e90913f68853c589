"""The rule bases of other fuzzy tools: .fis, .fcl and .fll files, and scikit-fuzzy's systems.

A `*_reader` fills an `importing.Import`, which gives a `RuleBase`. A `*_writer` prints an
`exporting.Export`, which is a `RuleBase` made plain. `vocabulary` has each tool's names for our
shapes and operators.
"""
