"""A checkpoint goes from one target to the other."""

import shutil

import pytest

from gpu_kit.checks import CHECKS
from gpu_kit.compare import Result
from simulated import INPUTS, Bench, Run, environment
from support.commands import TRAINC, call

LAYOUTS = {
    "cpu": {"threads": 1},
    "cuda": {"num_processes": 2, "distributed_type": "FSDP", "gradient_accumulation_steps": 1},
}


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_goes_on_on_the_other_target(tmp_path, first, second):
    blocks = Bench(tmp_path, INPUTS / "blocks.tc")
    folder = blocks.new_folder()

    def train(target, **options):
        options |= CHECKS["f32"].training() | blocks.data | LAYOUTS[target]
        command = (TRAINC, "run", blocks.model)
        return call(*command, env=environment(), target=target, output_dir=folder, **options)

    train(first, save_steps=1)
    shutil.rmtree(folder / "checkpoint-2")
    (folder / "model.safetensors").unlink()
    messages = train(second, resume_from_checkpoint=True).stderr
    assert "checkpoint-1" in messages
    blocks.assert_matches_cpu(Run(Result.read(folder), {}, messages), "f32")
