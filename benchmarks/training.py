"""Training steps, beside TorchOptics and beside their own FFTs. Each case has its own process."""

import sys

from harness import Row, best_seconds, python_process

LAYERS, PIXELS = 4, 240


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


def _measure(case, *numbers):
    """Items a second, and peak megabytes."""
    _, megabytes, output = python_process(__file__, case, *numbers)
    return float(output.split()[-1]), megabytes


def run():
    peers = {batch: _measure("_torchoptics_step", batch, 8) for batch in (1, 4, 16)}
    best = max(peers, key=peers.get)
    peer, peer_megabytes = peers[best]
    beside = f"TorchOptics at its best (batch {best}): {peer:.0f}, {peer_megabytes:.0f} MB"
    rows, rates = [], {}
    for name, side in (("the lit window, as trained", 0), ("the peer's 256 window", 256)):
        for batch in (4, 80):
            rates[batch], megabytes = _measure("_thin_step", batch, side)
            ours = f"{rates[batch]:.0f} fields/s, {megabytes:.0f} MB"
            met = rates[batch] >= 3 * peer and rates[batch] >= 0.95 * rates[4]
            job = f"thin training, batch {batch}, {name}"
            rows.append(Row(job, ours, beside, "3 times; no fall at 80", met))
    for number, name in enumerate(("searching", "refining", "polishing")):
        (rate, megabytes), (ffts, _) = (_measure("_printed_step", number, n) for n in (0, 1))
        ours, beside = f"{1e3 / rate:.1f} ms, {megabytes:.0f} MB", f"its FFTs: {1e3 / ffts:.1f} ms"
        rows.append(Row(f"printed step, {name}", ours, beside, "1.5 times", ffts <= 1.5 * rate))
    return rows


if __name__ == "__main__":
    job, items = globals()[sys.argv[1]](*map(int, sys.argv[2:]))
    job()
    print(items / best_seconds(job, 5))
