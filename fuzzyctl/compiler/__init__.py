"""Formulas traced to a graph, and the graph to machine code. Knows nothing of control."""
