"""The training curve."""

from itertools import groupby

from matplotlib.figure import Figure

from fabkit.training.state import Point


def curve_figure(curve: list[Point], floor: float | None) -> Figure:
    figure = Figure((8, 5.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    colours = {name: f"C{n}" for n, name in enumerate(dict.fromkeys(p.stage for p in curve))}
    for axes, key in ((top, "pcc"), (bottom, "efficiency")):
        for (name, _), trial in groupby(curve, lambda point: (point.stage, point.trial)):
            points = [(p.seconds / 60, getattr(p, key)) for p in trial if p.kind == "training"]
            if points:
                axes.plot(*zip(*points, strict=True), color=colours[name], lw=1, label=name)
        points = [(p.seconds / 60, getattr(p, key)) for p in curve if p.kind == "validation"]
        axes.plot(*zip(*points, strict=True), "ko", ms=4, label="unseen objects and diffusers")
        axes.grid(alpha=0.3)
    if floor:
        bottom.axhline(floor, color="grey", ls="--", lw=1)
    handles, labels = top.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    top.legend(once.values(), once, loc="lower right")
    top.set(ylabel="PCC", title="In the training model; run.json has the fine model's figures")
    bottom.set(ylabel="efficiency", xlabel="minutes", ylim=(0, None))
    return figure
