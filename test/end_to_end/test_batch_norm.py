"""A batch norm's running statistics are PyTorch's, taken one micro-batch after the other."""

import numpy as np
import pytest

from support import safetensors
from support.commands import PLAIN_SGD, train

MODEL = """
model Normed:
    norm = BatchNorm2d(3, momentum=0.3)

    def forward(x: f32[batch, 3, 2, 2]):
        return norm(x).sin().mean()
"""
AXES = (0, 2, 3)


def normalised(x, mean, variance):
    return (x - mean[:, None, None]) / np.sqrt(variance[:, None, None] + 1e-5)


@pytest.mark.parametrize(("accumulation", "ranks"), [(3, 1), (2, 2)])
def test_statistics_follow_the_micro_batches_and_serve_evaluation(tmp_path, accumulation, ranks):
    # The last step has a short micro-batch, and on two ranks one of filler alone.
    x = np.random.default_rng(0).normal(1, 2, [13, 3, 2, 2]).astype(np.float32)
    data = safetensors.save(tmp_path / "data.safetensors", {"x": x})
    (tmp_path / "model.tc").write_text(MODEL)
    run = train(
        tmp_path / "model.tc",
        output_dir=tmp_path / "out",
        train_file=data,
        validation_file=data,
        shuffle=False,
        num_train_epochs=1,
        learning_rate=0,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=accumulation,
        num_processes=ranks,
        target="cpu",
        **PLAIN_SGD,
    )

    mean, variance, losses = np.zeros(3), np.ones(3), []
    for rows in np.split(x, range(2, 13, 2)):
        losses += list(np.sin(normalised(rows, rows.mean(AXES), rows.var(AXES))).mean((1, 2, 3)))
        mean += 0.3 * (rows.mean(AXES) - mean)
        variance += 0.3 * (rows.var(AXES, ddof=1) - variance)
    step = 2 * accumulation * ranks
    expected = [np.mean(losses[first : first + step]) for first in range(0, 13, step)]
    assert run.series("loss") == pytest.approx(expected, abs=1e-6)
    assert run.weights["norm.running_mean"] == pytest.approx(mean, rel=1e-5)
    assert run.weights["norm.running_var"] == pytest.approx(variance, rel=1e-5)
    assert run.weights["norm.num_batches_tracked"] == 7
    assert "precision: weights f32," in run.messages
    held_out = np.sin(normalised(x, mean, variance)).mean()
    assert run.series("eval_loss") == pytest.approx([held_out], abs=1e-6)
