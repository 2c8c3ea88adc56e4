"""An accelerate config goes in as its wizard wrote it."""

import re

import pytest

FSDP1 = """\
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
downcast_bf16: 'no'
dynamo_backend: NO
fsdp_config:
  fsdp_backward_prefetch_policy: BACKWARD_PRE
  fsdp_offload_params: true
  fsdp_sharding_strategy: 1
  fsdp_state_dict_type: SHARDED_STATE_DICT
  fsdp_sync_module_states: false
  fsdp_transformer_layer_cls_to_wrap: [Block]
gpu_ids: 0,1
main_process_ip: ''
main_process_port: ''
mixed_precision: no
num_processes: 8
tpu_env: []
"""
DEEPSPEED = """\
{"distributed_type": "DEEPSPEED", "num_processes": 8, "mixed_precision": "no",
 "deepspeed_config": {"zero_stage": 1, "gradient_accumulation_steps": 3,
                      "gradient_clipping": 0.05, "zero3_init_flag": false}}
"""


def from_file(job, text):
    path = job.folder / "config.yaml"
    path.write_text(text)
    return {"config_file": path, "distributed_type": None, "target": "cpu"}


def test_an_fsdp_file_runs_and_lists_its_idle_keys_once(job):
    output = job.folder / "output"
    run = job.train(2, 3, output_dir=output, **from_file(job, FSDP1))
    job.assert_close(run, job.train(1, 6))
    assert (output / "checkpoint-2" / "model.shard-1.safetensors").exists()
    idle = "\n".join(re.findall(r"note: (.*) ha(?:s|ve) no effect", run.messages))
    for key in ("downcast_bf16", "dynamo_backend", "fsdp_offload_params", "gpu_ids", "tpu_env"):
        assert idle.count(key) == 1, key
    assert "fsdp_sharding_strategy" not in idle


def test_deepspeeds_accumulation_and_clipping_are_obeyed(job):
    run = job.train(2, 1, max_grad_norm=None, **from_file(job, DEEPSPEED))
    job.assert_close(run, job.train(1, 6, max_grad_norm=0.05))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("parallelism_config:\n  parallelism_config_tp_size: 2\n", ":2: .*tensor parallelism"),
        ("seed: 1\ndistributed_type: MEGATRON_LM\n", ":2: .*MEGATRON_LM is not available"),
        ("fsdp_config:\n  fsdp_ofload_params: true\n", ":2: unknown key .*fsdp_offload_params"),
    ],
    ids=["tensor", "megatron", "misspelt"],
)
def test_what_cannot_run_is_refused_at_its_line(job, text, reason):
    assert re.search("config.yaml" + reason, job.fail(2, 3, **from_file(job, text)))
