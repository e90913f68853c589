from itertools import combinations

import fuzzyctl as fz
from fuzzyctl.views.labels import wrapped


def test_a_name_breaks_after_underscores_and_keeps_its_end():
    assert wrapped("outdoor_air_temperature (°C)", 16) == "outdoor_air_\ntemperature (°C)"
    assert wrapped("aaa_bbb_ccc_ddd_eee", 4) == "aaa_\nbbb_\n…eee"


def test_the_labels_of_long_signals_do_not_overlap():
    names = [f"température_extérieure_mesurée_au_{side}" for side in ("nord", "sud", "midi")]
    plant = fz.Plant(lambda t, x, u, p: x / 2, states=names, inputs=["u"], dt=1, duration=5)
    figure = fz.simulate(plant).plot()
    figure.draw_without_rendering()
    boxes = [axes.yaxis.label.get_window_extent() for axes in figure.axes]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
