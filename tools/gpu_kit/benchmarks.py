"""The models that are timed, and the speed that a GPU could reach."""

from dataclasses import dataclass, replace

PRECISIONS = ("bf16", "fp8")

# Dense bf16 products with f32 sums, from NVIDIA's data sheets. In FP8 each is twice as fast. The
# first entry whose words are all in the GPU's name counts.
PEAK_TFLOPS = {
    "H100 PCIe": 756,
    "H100 NVL": 835,
    "H200 NVL": 835,
    "H100": 989,
    "H200": 989,
    "GH200": 989,
    "B200": 2250,
    "A100": 312,
    "A10": 125,
    "L40S": 362,
    "L4": 121,
    "RTX 4090": 165,
}


def peak_tflops(gpu_name: str) -> float | None:
    words = set(gpu_name.replace("-", " ").split())
    return next((peak for name, peak in PEAK_TFLOPS.items() if set(name.split()) <= words), None)


@dataclass(frozen=True)
class Benchmark:
    # The file in examples/, and its constants.
    family: str
    sizes: dict[str, int]
    batch: int
    warm_up_steps: int = 5
    timed_steps: int = 20

    def tokens_per_step(self) -> int:
        return self.batch * self.sizes["seq"]

    def flops_per_token(self) -> int:
        """As in the PaLM paper: the products alone, with attention counted as if not causal."""
        sizes = self.sizes
        width = sizes["width"]
        if self.family == "gpt2":
            layer = 12 * width**2
        else:
            key_width = width // sizes["heads"] * sizes["kv_heads"]
            layer = width * (2 * width + 2 * key_width + 3 * sizes["hidden"])
        attention = 2 * width * sizes["seq"]
        return 6 * (sizes["depth"] * (layer + attention) + sizes["vocab"] * width)

    def shrunk(self) -> "Benchmark":
        """Small enough for the simulated GPU."""
        sizes = {name: SMALL_SIZES[name] for name in self.sizes}
        return replace(self, sizes=sizes, batch=1, warm_up_steps=1, timed_steps=2)


SMALL_SIZES = {
    "vocab": 32,
    "seq": 16,
    "width": 32,
    "hidden": 48,
    "heads": 2,
    "kv_heads": 1,
    "depth": 1,
}

BENCHMARKS = {
    # With the vocabulary rounded up to a multiple of 64, as nanoGPT and llm.c do.
    "gpt2-124m": Benchmark(
        "gpt2", {"vocab": 50304, "seq": 1024, "width": 768, "heads": 12, "depth": 12}, batch=16
    ),
    # The shape of TinyLlama.
    "llama-1.1b": Benchmark(
        "llama",
        {
            "vocab": 32000,
            "seq": 2048,
            "width": 2048,
            "hidden": 5632,
            "heads": 32,
            "kv_heads": 4,
            "depth": 22,
        },
        batch=4,
    ),
}


def find_benchmark(name: str, small: bool) -> Benchmark:
    return BENCHMARKS[name].shrunk() if small else BENCHMARKS[name]
