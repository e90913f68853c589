import os
import subprocess
import sys

import matplotlib.pyplot as plt

import fuzzyctl as fz

RULES = """
input "<b>x" [0, 1]: low, high  # <script>
output y [0, 10]: off, on
IF "<b>x" IS low THEN y IS off
IF "<b>x" IS high THEN y IS on
"""


def test_a_model_shows_its_plots_and_its_text_as_text():
    html = fz.parse(RULES)._repr_html_()
    assert html.count("<img") == 1 and not plt.get_fignums()
    assert "# &lt;script&gt;" in html and "<b>" not in html


def test_a_model_with_no_fixed_surface_shows_its_name():
    html = fz.PID(1, 2, 3)._repr_html_()
    assert "PID" in html and "<img" not in html


def test_an_explanation_shows_strengths_and_the_result():
    html = fz.parse(RULES).explain(0.25)._repr_html_()
    assert "y = 2.5" in html and "low 0.75, high 0.25" in html and "75.0%" in html
    assert "<b>" not in html


def test_a_run_shows_its_plot_and_tracking():
    run = fz.simulate("tank")
    html = run._repr_html_()
    assert "<img" in html and f"{run.metrics['level']['iae']:.4g}" in html


def test_runs_that_were_not_recorded_show_their_costs():
    runs = fz.simulate("tank", episodes=5, record=False)
    html = runs._repr_html_()
    assert "5 episodes" in html and f"{runs.cost.mean():.4g}" in html and "<img" not in html


def test_a_backend_keeps_the_settings_that_it_makes_as_it_loads(tmp_path):
    """Jupyter's turns interactive mode on then, and without that no figure is shown or closed."""
    (tmp_path / "like_inline.py").write_text(
        "import matplotlib\n"
        "from matplotlib.backends.backend_agg import FigureCanvas\n"
        "matplotlib.interactive(True)\n"
    )
    script = "import fuzzyctl as fz, matplotlib as m; fz.load('braking').plot('terms'); "
    subprocess.run(
        [sys.executable, "-c", script + "assert m.is_interactive()"],
        env=os.environ | {"MPLBACKEND": "module://like_inline"},
        cwd=tmp_path,
        check=True,
    )
