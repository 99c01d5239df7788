import numpy as np
import pytest
import torch

import fabkit
from fabkit.training import judge, scores
from fabkit.training.objects import Objects


def test_pcc_on_a_window_counts_the_dark_frame_around_it():
    image, thing = np.random.default_rng(0).random((2, 6, 7))
    wanted = np.corrcoef(np.pad(image, 2).ravel(), np.pad(thing, 2).ravel())[0, 1]
    assert scores.pcc(torch.tensor(image), torch.tensor(thing), 110) == pytest.approx(wanted)


def test_efficiency_and_the_papers_penalty_by_hand():
    image, thing = torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([[0.5, 1], [0, 0]])
    assert scores.efficiency(image, thing) == pytest.approx(3 / 1.25)
    assert scores.energy_penalty(image, thing) == pytest.approx((7 - 0.5 * 3) / 2)


def test_bars_on_a_background_have_their_contrast():
    design = fabkit.Design()
    assert judge.bar_contrast(judge.bar_objects(design, 2) + 0.5, design) == pytest.approx(0.5)


def test_training_never_meets_the_last_sixth():
    pictures = np.zeros((60, 8, 8))
    pictures.reshape(60, -1)[np.arange(60), np.arange(60)] = 1
    training, held_out = Objects.from_images("numbered", pictures).split()
    drawn = training.draw(2000, np.random.default_rng(0))
    assert set(drawn.reshape(2000, -1).argmax(1)) == set(range(50))
    assert set(held_out.sample(10).reshape(10, -1).argmax(1)) == set(range(50, 60))


def test_with_no_layers_digits_score_as_the_paper_found(test_data):
    design = fabkit.Design()
    digits = fabkit.sample_objects(design, test_data / "mnist", 60, first=0)
    stack = fabkit.Stack(design, np.ones((4, 240, 240)))
    images = fabkit.predict_images(stack, digits, list(range(60)), model="none")
    assert judge.pcc_of(images, digits).mean() == pytest.approx(0.50, abs=0.02)
