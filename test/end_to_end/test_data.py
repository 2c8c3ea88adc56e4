"""What the model gets from each kind of file, and in which order."""

import numpy as np
import pytest

from bigram import INPUTS, SGD, batches_of, examples
from support.commands import PLAIN_SGD, train

DIGITS = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])
WINDOWS = [314_141, 159_592, 265_653]


def examples_read(file, **options):
    run = train(
        INPUTS / "echo.tc",
        train_file=file,
        output_dir=file.parent / "out",
        learning_rate=0,
        **{**PLAIN_SGD, "per_device_train_batch_size": 1, **options},
    )
    return [round(loss) for loss in run.series("loss")]


def write_llmc(path, magic, version, tokens):
    header = np.zeros(256, np.int32)
    header[:3] = magic, version, len(tokens)
    path.write_bytes(header.tobytes() + tokens.tobytes())


TOKEN_FILES = {
    "bytes.txt": lambda path: (DIGITS + 100).astype(np.uint8).tofile(path),
    "nanogpt.bin": lambda path: (DIGITS + 50000).astype(np.uint16).tofile(path),
    "llmc16.bin": lambda path: write_llmc(path, 20240520, 1, (DIGITS + 50000).astype(np.uint16)),
    "llmc32.bin": lambda path: write_llmc(path, 20240801, 7, (DIGITS + 100000).astype(np.uint32)),
    "uint16.npy": lambda path: np.save(path, (DIGITS + 50000).astype(np.uint16)),
    "int32.npy": lambda path: np.save(path, (DIGITS + 100000).astype(np.int32)),
}


@pytest.mark.parametrize("name", TOKEN_FILES)
def test_tokens_are_cut_into_windows_with_the_next_token_as_target(tmp_path, name):
    TOKEN_FILES[name](tmp_path / name)
    assert examples_read(tmp_path / name, shuffle=False, num_train_epochs=2) == 2 * WINDOWS


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int64])
def test_integers_of_any_width_feed_an_input(job, dtype):
    data = examples(8)
    run = job.run({name: ids.astype(dtype) for name, ids in data.items()}, **SGD)
    job.assert_same(run, job.expected(batches_of(data, 4), **SGD))


@pytest.fixture
def tokens(tmp_path):
    """A file of 24 windows."""
    path = tmp_path / "tokens.npy"
    np.save(path, np.random.default_rng(3).integers(10, size=73, dtype=np.int32))
    return path


def test_each_epoch_shows_every_example_once_in_a_new_order(tokens):
    in_order = examples_read(tokens, shuffle=False, num_train_epochs=1)
    read = examples_read(tokens, num_train_epochs=2)
    first, second = read[:24], read[24:]
    assert sorted(first) == sorted(second) == sorted(in_order)
    assert len({tuple(first), tuple(second), tuple(in_order)}) == 3


def test_the_order_follows_the_data_seed_or_else_the_seed(tokens):
    order = examples_read(tokens, seed=1)
    assert examples_read(tokens, seed=2) != order
    assert examples_read(tokens, seed=2, data_seed=1) == order


def test_the_order_does_not_depend_on_the_batch_size(tokens):
    singly = examples_read(tokens)
    in_fours = examples_read(tokens, per_device_train_batch_size=2, gradient_accumulation_steps=2)
    assert in_fours == np.reshape(singly, [-1, 4]).sum(1).tolist()
