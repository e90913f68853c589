"""A rule base's numbers as a free vector, for tuning and training."""

from fuzzyctl.fuzzy.knobs.vector import KINDS, KnobModel, Knobs

__all__ = ["KINDS", "KnobModel", "Knobs"]
