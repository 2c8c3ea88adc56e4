"""Unpacks the archives of Inputs/, which Inputs/export_archives.py wrote, and alters them."""

import json
import zipfile
from pathlib import Path

from support import safetensors
from support.commands import PLAIN_SGD, TRAINC, call, train

PROGRAM = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


class Archive:
    def __init__(self, name, folder):
        self.folder = folder
        with zipfile.ZipFile(Path(__file__).with_name("Inputs") / f"{name}.zip") as source:
            source.extractall(folder, [n for n in source.namelist() if n.startswith("expected/")])
            self.entries = {
                name: json.loads(source.read(name)) if name.endswith(".json") else source.read(name)
                for name in source.namelist()
                if not name.startswith("expected/")
            }
        self.losses = json.loads((folder / "expected/losses.json").read_text())
        self.weights = safetensors.load(folder / "expected/weights.safetensors")
        self.module = self.entries[PROGRAM]["graph_module"]

    def nodes(self, target):
        return [node for node in self.module["graph"]["nodes"] if f".{target}." in node["target"]]

    def save(self, compression=zipfile.ZIP_STORED):
        path = self.folder / "model.pt2"
        with zipfile.ZipFile(path, "w", compression) as out:
            for name, content in self.entries.items():
                text = content if isinstance(content, bytes) else json.dumps(content)
                out.writestr(f"any name/{name}", text)
        return path

    def emit(self, stage, **options):
        return call(TRAINC, "build", self.save(), emit=stage, **options)

    def train(self, **options):
        defaults = {"per_device_train_batch_size": 4, "learning_rate": 0.05, "max_steps": 2}
        return train(
            self.save(),
            train_file=self.folder / "expected/data.safetensors",
            output_dir=self.folder / "out",
            shuffle=False,
            **{**PLAIN_SGD, **defaults, **options},
        )
