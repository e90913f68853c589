"""From an output's fired sets to a crisp value. `output_sets` chooses among the methods."""
