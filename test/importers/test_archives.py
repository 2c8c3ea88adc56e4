"""torch.export archives train as they do in PyTorch, and bad ones are refused."""

import re
import zipfile

import pytest

from archives import PROGRAM, WEIGHTS, Archive
from support.commands import BAD_INPUT, TRAINC, call

IN_FOUR_PARTS = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4}


@pytest.fixture
def archive(tmp_path):
    return lambda name: Archive(name, tmp_path)


def refusal(path, **options):
    return call(TRAINC, "build", path, emit="autocast", status=BAD_INPUT, **options).stderr


# Each was exported with two examples, and PyTorch trained it on batches of four.
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("llama", IN_FOUR_PARTS),
        ("encoder", IN_FOUR_PARTS),
        ("in_place", {}),
        ("images", {}),
        ("images_decomposed", {}),
    ],
)
def test_an_archive_trains_as_in_pytorch(archive, name, options):
    model = archive(name)
    run = model.train(**options)
    assert run.series("loss") == pytest.approx(model.losses, rel=2e-5)
    assert run.weights.keys() == model.weights.keys() - {"lm.lm_head.weight"}
    for key, weight in run.weights.items():
        assert weight == pytest.approx(model.weights[key], abs=2e-6), key


def test_masks_and_norms_are_raised(archive):
    text = archive("llama").emit("autocast").stdout
    attentions = re.findall(r"nn\.attention .*", text)
    assert len(attentions) == 4
    assert all("after = 0" in line and "bias" not in line for line in attentions)
    assert all("x6x4x4xf32>, tensor<8x6x2x4xf32>" in line for line in attentions)
    assert text.count("nn.normalize") == 10
    assert "nn.rsqrt" not in text
    assert "after = 0" in archive("in_place").emit("autocast").stdout


def test_options_find_the_modules_by_name(archive):
    model = archive("llama")
    graph = model.emit("graph", freeze="*.layers.0.*", use_peft=True).stdout
    assert re.findall(r"nn.parameter @(\S+) (?!.*frozen)", graph) == [
        f"lm.model.layers.1.self_attn.{layer}_proj.lora_{matrix}.weight"
        for layer in "qv"
        for matrix in "AB"
    ]
    assert 'lm.model.layers.1 = "LlamaDecoderLayer"' in graph
    assert 'aliases = ["lm.lm_head.weight"]' in graph
    products = model.emit("fp8", mixed_precision="fp8", fp8_exclude="*.mlp.*,*embed_tokens").stdout
    converted = set(re.findall(r"scaled_matmul .*\.(\w+)\.weight", products))
    assert converted == {"q_proj", "k_proj", "v_proj", "o_proj"}


def test_unsupported_operators_are_listed_together_with_their_modules(archive):
    model = archive("llama")
    for node in model.nodes("silu"):
        node["target"] = "torch.ops.aten.digamma.default"
    model.nodes("rsqrt")[-1]["target"] = "torch.ops.aten.nonzero.default"
    model.nodes("embedding")[0]["inputs"].append(
        {"name": "scale_grad_by_freq", "arg": {"as_bool": True}}
    )
    assert refusal(model.save()).splitlines()[-3:] == [
        "  aten.embedding.default, in 'lm.model.embed_tokens': "
        "'scale_grad_by_freq' is not supported",
        "  aten.digamma.default, in 'lm.model.layers.0.mlp.act_fn', 'lm.model.layers.1.mlp.act_fn'",
        "  aten.nonzero.default, in 'lm.model.norm': its shape depends on the data",
    ]


def test_an_operator_that_the_loss_does_not_need_may_be_unknown(archive):
    model = archive("images")
    spare = {"target": "torch.ops.aten.digamma.default", "inputs": []}
    model.module["graph"]["nodes"].append({**spare, "outputs": [{"as_tensor": {"name": "spare"}}]})
    assert "nn.batch_norm" in model.emit("graph").stdout


def test_a_sum_over_what_may_be_the_batch_size_binds_the_model_to_that_size(archive):
    model = archive("encoder")
    graph, (loss,) = model.module["graph"], model.nodes("cross_entropy_loss")
    loss["inputs"].append({"name": "reduction", "arg": {"as_int": 2}})
    mean = {"as_tensor": {"name": "divided"}}
    inputs = [{"name": "self", "arg": loss["outputs"][0]}, {"name": "other", "arg": {"as_int": 2}}]
    graph["nodes"].append(
        {"target": "torch.ops.aten.div.Tensor", "inputs": inputs, "outputs": [mean]}
    )
    graph["tensor_values"]["divided"] = graph["tensor_values"]["cross_entropy_loss"]
    model.module["signature"]["output_specs"] = [{"user_output": {"arg": mean}}]
    assert "Pass --per_device_train_batch_size 2, or export" in refusal(model.save())
    assert "nn.whole_batches" in model.emit("autocast", per_device_train_batch_size=2).stdout


def first_weight(model):
    return model.entries[WEIGHTS]["config"]["layers.0.weight"]


def return_logits(model):
    model.module["signature"]["output_specs"][0]["user_output"]["arg"]["as_tensor"]["name"] = (
        "linear"
    )


def change_a_buffer(model):
    model.nodes("add_")[0]["inputs"][0]["arg"]["as_tensor"]["name"] = "b_layers_1_running_var"
    types = model.module["graph"]["tensor_values"]
    types["add_"] = types["b_layers_1_running_var"]


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda m: first_weight(m).update(use_pickle=True), "'layers.0.weight' is pickled"),
        (lambda m: first_weight(m).pop("tensor_meta"), "config.json' is damaged"),
        (lambda m: m.entries.update({"data/weights/model.pt": b"."}), "holds pickled weights"),
        (lambda m: m.entries.update({"data/weights/weight_0": b"1234"}), "has 4 bytes, too few"),
        (lambda m: m.entries.pop("archive_format"), "is no archive that torch.export.save"),
        (lambda m: m.entries.update(archive_version=b"1"), "has the archive version 1"),
        (lambda m: m.entries[PROGRAM]["schema_version"].update(major=9), "schema version 9"),
        (lambda m: m.entries.update({PROGRAM: b'{"a": ['}), "this is not valid JSON"),
        (lambda m: m.module["graph"]["nodes"].pop(0), "of 'layers.1': it uses 'conv2d'"),
        (return_logits, "must return its loss, a scalar, but returns a tensor of shape [2, 3]"),
        (change_a_buffer, "aten.add_.Tensor, in 'layers.1': it changes 'layers.1.running_var'"),
    ],
)
def test_a_bad_archive_is_refused(archive, alter, message):
    model = archive("images")
    alter(model)
    assert message in refusal(model.save())


def test_a_damaged_file_is_refused(archive):
    model = archive("images")
    assert "is compressed" in refusal(model.save(zipfile.ZIP_DEFLATED))
    path = model.save()
    whole = path.read_bytes()
    weight = model.entries["data/weights/weight_0"]
    for content, message in [
        (b"", "is no ZIP archive"),
        (whole[:-30], "is cut short"),
        (whole[:100] + whole[200:], "is damaged"),
        (whole.replace(weight, weight[::-1]), "weight_0' is damaged: its checksum differs"),
    ]:
        path.write_bytes(content)
        assert message in refusal(path)


def test_offsets_of_64_bits_are_read(archive, monkeypatch):
    model = archive("images")
    expected = model.emit("graph").stdout
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    assert model.emit("graph").stdout == expected
    assert b"PK\x06\x06" in model.save().read_bytes()
