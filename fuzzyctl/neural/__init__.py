"""Models whose outputs are weighted sums of features: linear units, networks, kernel machines."""
