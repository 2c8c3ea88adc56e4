"""A step is a few graphs and copies, whose order on the device does not matter."""

import pytest

from gpu_kit.checks import TRAINING

MICRO_BATCHES = TRAINING["gradient_accumulation_steps"]
# All that the driver may be asked once the run is under way.
ASYNCHRONOUS = {
    "cuGraphLaunch",
    "cuMemcpyHtoDAsync",
    "cuMemcpyDtoDAsync",
    "cuMemcpyDtoHAsync",
    "cuEventRecord",
    "cuStreamWaitEvent",
}


# fp16 may skip its update, and delayed scaling keeps a history: neither may ask the host.
@pytest.mark.parametrize("check", ["fp16", "delayed"])
def test_a_step_launches_only_graphs_and_waits_only_at_its_end(bench, check):
    binary = bench.build(check)
    step = bench.run(binary).counts - bench.run(binary, max_steps=1).counts
    assert {name for name in step if name[2].isupper()} <= ASYNCHRONOUS | {"cuEventSynchronize"}
    assert step["cuEventSynchronize"] == step["host_waits"] == 1
    # `refresh`, then `prepare` and `micro` for each micro-batch, then `update`.
    assert step["cuGraphLaunch"] == 2 * MICRO_BATCHES + 2
    assert step["kernels.run"] > 0
    assert step["pageable_copies"] == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_the_order_of_streams_and_threads_changes_no_bit(bench, seed):
    binary = bench.build("tensorwise")
    assert bench.run(binary, {"seed": seed}).result == bench.run(binary).result
