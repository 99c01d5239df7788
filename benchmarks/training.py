"""Training steps, beside TorchOptics and beside their own FFTs. Each case has its own process."""

import sys

from harness import Row, best_seconds, python_process

LAYERS, PIXELS = 4, 240
TURNS, SECONDS_A_TURN = 2, 1.5


def _thin_step(batch, side):
    """From the object to the gradient, diffuser included, with new objects at every step."""
    from dataclasses import replace

    import numpy as np
    import torch

    import fabkit
    from fabkit.training import lesson, stages
    from fabkit.training.objects import Objects
    from fabkit.training.team import Team

    design = fabkit.load_design("paper").changed(training={"batch": batch, "bar_share": 0})
    stage = stages.plan_stages(design, False)[-1]
    stage = replace(stage, window=(side, side)) if side else stage
    pictures = Objects.from_images("noise", np.random.default_rng(0).random((100, 28, 28)))
    teacher = lesson.Lesson(design, stage, pictures, Team())
    phase = torch.rand(LAYERS, *teacher.bench.shape, requires_grad=True)
    steps = iter(range(10**6))

    def one_round():
        for _ in range(lesson.ROUND_STEPS):
            teacher.learn(phase, next(steps), 0, 0.003)

    return one_round, batch * lesson.ROUND_STEPS


def _torchoptics_step(batch, pad):
    """From the object to the gradient too, in float32. Its diffuser is drawn only once."""
    import torch
    import torchoptics
    from torchoptics.elements import PhaseModulator

    torchoptics.set_default_dtype(torch.float32)
    torchoptics.set_default_spacing(0.3)
    torchoptics.set_default_wavelength(0.75)
    phases = [torch.nn.Parameter(torch.rand(PIXELS, PIXELS)) for _ in range(LAYERS)]
    system = torchoptics.System(*(PhaseModulator(p, z=2 + 2 * n) for n, p in enumerate(phases)))
    objects = torch.rand(batch, PIXELS, PIXELS)
    fields = objects * torch.exp(6j * torch.rand(PIXELS, PIXELS))

    def step():
        field = torchoptics.Field(fields)
        image = system.measure_at_z(field, 15, propagation_method="ASM", asm_pad=pad).intensity()
        (image * objects).sum().backward()

    return step, batch


def _same_step(batch, side):
    """Just what the peer does: given fields, its window, its loss."""
    import torch

    import fabkit
    from fabkit.training.bench import Bench

    bench = Bench(fabkit.load_design("paper"), "thin", window=(side, side))
    phase = torch.rand(LAYERS, PIXELS, PIXELS, requires_grad=True)
    objects = torch.rand(batch, PIXELS, PIXELS)
    fields = objects * torch.exp(6j * torch.rand(PIXELS, PIXELS))

    def step():
        for some, wanted in zip(
            *(both.split(bench.batch_size) for both in (fields, objects)), strict=True
        ):
            (bench.detect(some, phase) * wanted).sum().backward()

    return step, batch


def _printed_step(stage_number, count_ffts):
    """A whole step of the trainer, or the same FFTs on one array that stays in the cache."""
    import torch
    from torch.profiler import profile

    import fabkit
    from fabkit.training.lesson import ROUND_STEPS, ROUNDS_A_ROTATION
    from fabkit.training.loop import Trainer
    from fabkit.training.objects import Objects
    from fabkit.training.team import Team

    design = fabkit.load_design("form3").changed(training={"steps": 10**6})
    trainer, steps = Trainer(design, Objects(), Team()), ROUND_STEPS * ROUNDS_A_ROTATION
    while trainer.state.stage < stage_number:
        stage_end = sum(stage.share for stage in trainer.stages[: trainer.state.stage + 1])
        while trainer.progress < stage_end:
            trainer.state.step += 100
        trainer.step(0)

    def rounds():
        for _ in range(steps):
            trainer.step(0)

    if not count_ffts:
        return rounds, steps
    with profile(record_shapes=True) as recorded:
        rounds()
    calls = [
        (tuple(event.input_shapes[0]), tuple(event.concrete_inputs[1]))
        for event in recorded.events()
        if event.name == "aten::_fft_c2c"
    ]
    arrays = {shape: torch.randn(shape, dtype=torch.complex64) for shape, _ in calls}

    def ffts():
        for shape, axes in calls:
            torch.fft.fftn(arrays[shape], dim=axes)

    return ffts, steps


def _measure(*cases):
    """Items a second and peak megabytes of each. They take turns, since the machine drifts."""
    best = dict.fromkeys(cases, (0, 0))
    for case in cases * TURNS:
        _, megabytes, output = python_process(__file__, *case)
        best[case] = max(best[case], (float(output.split()[-1]), megabytes))
    return best


def _thin_rows():
    peers = [("_torchoptics_step", batch, 8) for batch in (1, 4, 16)]
    ours = {
        "as trained": ("_thin_step", 0),
        "the peer's own work": ("_same_step", 256),
        "as trained, but on the peer's window": ("_thin_step", 256),
    }
    found = _measure(*peers, *((case, n, side) for case, side in ours.values() for n in (4, 80)))
    best = max(peers, key=found.get)
    peer, megabytes = found[best]
    beside = f"TorchOptics at its best (batch {best[1]}): {peer:.0f}, {megabytes:.0f} MB"
    for name, (case, side) in ours.items():
        for batch in (4, 80):
            rate, megabytes = found[case, batch, side]
            met = rate >= 3 * peer and rate >= 0.95 * found[case, 4, side][0]
            speed = f"{rate:.0f} fields/s, {megabytes:.0f} MB"
            yield Row(f"thin, batch {batch}, {name}", speed, beside, "3 times; no fall at 80", met)


def run():
    yield from _thin_rows()
    for number, name in enumerate(("searching", "refining", "polishing")):
        found = _measure(("_printed_step", number, 0), ("_printed_step", number, 1))
        (rate, megabytes), (ffts, _) = found.values()
        ours, beside = f"{1e3 / rate:.1f} ms, {megabytes:.0f} MB", f"its FFTs: {1e3 / ffts:.1f} ms"
        yield Row(f"printed step, {name}", ours, beside, "1.5 times", ffts <= 1.5 * rate)


if __name__ == "__main__":
    job, items = globals()[sys.argv[1]](*map(int, sys.argv[2:]))
    repeats = max(3, round(SECONDS_A_TURN / best_seconds(job, 2)))
    print(items / best_seconds(job, repeats))
