"""Writes the archives beside this file. It needs torch, transformers and safetensors; tests do not.

Each `NAME.zip` is a .pt2 archive, compressed, and without the example inputs and the stack traces,
which hold local paths. Its folder `expected/` has eight examples, and what PyTorch makes of them in
two steps of SGD.
"""

import io
import json
import zipfile
from pathlib import Path

import torch
import transformers
from safetensors.torch import save
from torch import nn
from torch.nn import functional

LEARNING_RATE, BATCH, EXAMPLES, LENGTH = 0.05, 4, 8, 6
SIZES = {
    "vocab_size": 23,
    "hidden_size": 16,
    "intermediate_size": 12,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}


class Llama(nn.Module):
    """Tied weights, a region without gradients, a spelled-out mask and spelled-out norms."""

    def __init__(self):
        super().__init__()
        config = transformers.LlamaConfig(
            num_hidden_layers=2, num_key_value_heads=2, tie_word_embeddings=True, **SIZES
        )
        self.lm = transformers.LlamaForCausalLM(config)

    def forward(self, input_ids):
        return self.lm(input_ids, labels=input_ids, use_cache=False).loss


class Encoder(nn.Module):
    """The batch moves to the second axis and is merged with others; a mask comes from the data."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(23, 8, padding_idx=0)
        self.layer = nn.TransformerEncoderLayer(8, 2, 12, dropout=0.0, batch_first=True)
        self.head = nn.Linear(8, 3)
        self.head.bias.requires_grad_(False)

    def forward(self, input_ids, labels):
        states = self.layer(self.embed(input_ids), src_key_padding_mask=input_ids == 0)
        return functional.cross_entropy(self.head(states.mean(1)), labels)


class Images(nn.Module):
    """Buffers that change, and weights that are not row-major."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, 2, 1),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Linear(16, 3),
        ).to(memory_format=torch.channels_last)

    def forward(self, pixels, labels):
        return functional.cross_entropy(self.layers(pixels), labels)


class InPlace(nn.Module):
    """Changes through views, a recurrent layer, and a mask in a buffer."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(23, 4)
        self.gru = nn.GRU(4, 4, batch_first=True)
        self.register_buffer("visible", torch.ones(LENGTH, LENGTH).tril())

    def forward(self, input_ids, labels):
        x = self.gru(self.embed(input_ids))[0]
        shifted = torch.zeros(len(x), LENGTH, 4)
        tail = shifted[:, 1:]
        shifted[:, 1:] = x[:, :-1]
        shifted[:, 0, ::2] += 1
        shifted.mul_(2)
        scores = (x @ shifted.mT).masked_fill(self.visible == 0, -torch.inf)
        return functional.cross_entropy((scores.softmax(-1) @ x).sum(1) + tail.mean(1), labels)


def without_traces(item):
    if isinstance(item, list):
        return [without_traces(each) for each in item]
    if not isinstance(item, dict):
        return item
    dropped = {"stack_trace", "from_node", "custom"}
    return {key: without_traces(value) for key, value in item.items() if key not in dropped}


def train(model, data):
    optimizer, losses = torch.optim.SGD(model.parameters(), LEARNING_RATE), []
    for first in range(0, EXAMPLES, BATCH):
        optimizer.zero_grad()
        loss = model(**{name: rows[first : first + BATCH] for name, rows in data.items()})
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def write(name, model, data, *, dynamic=False, decompose=False):
    example = {key: rows[:2].clone() for key, rows in data.items()}
    shapes = {key: {0: torch.export.Dim.DYNAMIC} for key in data} if dynamic else None
    program = torch.export.export(model, (), example, dynamic_shapes=shapes)
    saved = io.BytesIO()
    torch.export.save(program.run_decompositions() if decompose else program, saved)

    path = Path(__file__).with_name(f"{name}.zip")
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as out:
        for entry in source.namelist():
            content = source.read(entry)
            if entry.endswith(".json"):
                content = json.dumps(without_traces(json.loads(content)))
            if "sample_inputs" not in entry:
                out.writestr(entry.partition("/")[2], content)
        out.writestr("expected/losses.json", json.dumps(train(model, data)))
        weights = {key: value.clone().contiguous() for key, value in model.state_dict().items()}
        out.writestr("expected/weights.safetensors", save(weights))
        out.writestr("expected/data.safetensors", save(data))


def main():
    torch.manual_seed(0)
    ids, labels = torch.randint(1, 23, (EXAMPLES, LENGTH)), torch.randint(3, (EXAMPLES,))
    padded = ids * (torch.arange(LENGTH) < torch.randint(2, LENGTH + 1, (EXAMPLES, 1)))
    images = {"pixels": torch.randn(EXAMPLES, 3, 5, 5), "labels": labels}
    write("llama", Llama(), {"input_ids": ids})
    write("encoder", Encoder(), {"input_ids": padded, "labels": labels})
    write("in_place", InPlace(), {"input_ids": ids, "labels": labels})
    write("images", Images(), images)
    write("images_decomposed", Images(), images, dynamic=True, decompose=True)


if __name__ == "__main__":
    main()
