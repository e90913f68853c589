"""`fuzzyctl simulate`: run a controller against a plant."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from fuzzyctl import api
from fuzzyctl.cli import FINDING, options
from fuzzyctl.cli.loading import load_loop
from fuzzyctl.cli.output import note, print_json, print_table, working, write_figure
from fuzzyctl.cli.scenario import scenario_flags
from fuzzyctl.formats.values import assignments
from fuzzyctl.printing import label
from fuzzyctl.simulation.run import Run
from fuzzyctl.simulation.scenario import Scenario
from fuzzyctl.views.destinations import check_destination

_MOST_EPISODES_DRAWN = 1000
_UNITS = dict.fromkeys(["rise_time", "settling_time", "peak_time"], "s")
_UNITS |= dict.fromkeys(["overshoot", "undershoot"], "%")


@scenario_flags
def command(
    plant_name: options.Plant,
    controller_name: options.Controller = None,
    *,
    scenario: Scenario,
    param: options.Param = None,
    wire: options.Wire = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Run this many at once.")] = None,
    episode: Annotated[int, Option(metavar="N", help="The first episode, to replay one.")] = 0,
    seed: options.Seed = 0,
    record: Annotated[
        bool, Option("--record", help="Keep every sample of many episodes, for -o and metrics.")
    ] = False,
    path: Annotated[Path | None, options.output("Save it as CSV.")] = None,
    plot: options.Plot = None,
    activity: Annotated[
        Path | None, options.file("--activity", help="Draw which rules fired along the run.")
    ] = None,
    animate: Annotated[
        Path | None, options.file("--animate", help="Animate a pendulum, as .gif.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run a controller against a plant.

    For example: fuzzyctl simulate cartpole --initial angle=0.15 --plot run.png

    The exit status is 1 if an episode fails.
    """
    wiring = assignments(wire, "--wire", str)
    check_destination(path, [".csv", ""])
    check_destination(plot)
    check_destination(activity)
    check_destination(animate, [".gif"])
    with working(f"Simulating {plant_name}"):
        plant, controller = load_loop(plant_name, controller_name, param)
        run = api.simulate(
            plant,
            controller,
            scenario,
            episodes=episodes,
            episode=episode,
            seed=seed,
            record=record or episodes is None,
            wire=wiring,
        )
    if run.controller is None:
        note(f"{plant.name} has no controller of its own, so its inputs stayed at rest")
    summary = run.summary()
    try:
        if path:
            run.save(path)
            note(f"wrote {path}")
        if plot or activity or animate:
            replay = partial(api.simulate, plant, run.controller, scenario, seed=seed, wire=wiring)
            with working("Drawing"):
                _draw(run, replay, plot, activity, animate)
    finally:  # a file that cannot be written must not cost the result
        print_json(summary) if as_json else _print_summary(run, summary)
    if summary["failed"]:
        raise Exit(FINDING)


def _draw(
    run: Run,
    replay: Callable[..., Run],
    plot: Path | None,
    activity: Path | None,
    animate: Path | None,
) -> None:
    """Episodes that were not recorded are run again, which gives the same ones."""
    if plot:
        count = min(run.episodes, _MOST_EPISODES_DRAWN)
        shown = run if run.recorded else replay(episodes=count, episode=run[0].episode)
        write_figure(shown.plot(), plot, "" if run.single else f", of {shown.episodes:,} episodes")
    which = ""
    if not run.single and (activity or animate):
        run = replay(episode=run.summary()["worst_episode"] or run[0].episode)
        which = f", of the worst episode, {run.episode}"
    if activity:
        write_figure(run.plot(activity=True), activity, which)
    if animate:
        run.animate(animate)
        note(f"wrote {animate}{which}")


def _print_summary(run: Run, summary: dict[str, Any]) -> None:
    print(run.plant.name + (_outcome_of_one(run) if run.single else _outcome_of_many(summary)))
    if run.single and not run.failed:
        print()
        _print_signals(run)


def _outcome_of_one(run: Run) -> str:
    if run.failed:
        return f" failed at {run.lasted:g} s of {run.duration:g} s: {run.reason}"
    cost = "" if run.cost is None else f"\ncost {run.cost:.6g} ({run.cost_description})"
    return f" ran for {run.duration:g} s{cost}"


def _outcome_of_many(summary: dict[str, Any]) -> str:
    lines = [
        f": {summary['episodes']:,} episodes of {summary['duration']:g} s, "
        f"{summary['failed']:,} failed ({summary['failure_rate']:.2%})",
        *(f"  {count:,}: {reason}" for reason, count in summary["reasons"].items()),
    ]
    if cost := summary["cost"]:
        figures = ", ".join(f"{name} {cost[name]:.6g}" for name in ("mean", "median", "min", "max"))
        lines.append(f"cost of the survivors: {figures} ({summary['cost_description']})")
    if summary["worst_episode"] is not None:
        lines.append(f"to replay the worst alone: --episode {summary['worst_episode']}")
    return "\n".join(lines)


def _print_signals(run: Run) -> None:
    rows: list[list[Any]] = [["signal", "start", "end", "min", "max", "unit"]]
    for name in run.plant.signals:
        x = run[name]
        rows.append([name, x[0], x[-1], x.min(), x.max(), run.plant.units.get(name, "")])
    print_table(rows)
    if run.tracked:
        print()
        metrics = [run.metrics[name] for name in run.tracked]
        rows = [
            [label(metric, _UNITS.get(metric)), *(each.get(metric) for each in metrics)]
            for metric in metrics[0]
        ]
        print_table([["tracking", *run.tracked], *rows])
