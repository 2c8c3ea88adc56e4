"""Small Hugging Face folders and tokenizers, and what the original libraries make of them."""

import json
import zlib
from pathlib import Path

import numpy as np

from support import safetensors

# Written by record_hugging_face.py.
RECORDED = Path(__file__).parent / "Inputs" / "hugging_face.json"

VOCAB, WIDTH, HIDDEN, LENGTH, LEARNING_RATE = 101, 32, 88, 13, 0.5
DECODER = {
    "vocab_size": VOCAB,
    "hidden_size": WIDTH,
    "intermediate_size": HIDDEN,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "eos_token_id": 7,
    "tie_word_embeddings": False,
}
TIED = {**DECODER, "tie_word_embeddings": True}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# Llama's rope is as transformers 4 writes it, and Qwen3's as transformers 5 does.
CONFIGS = {
    "gpt2": {
        **{"vocab_size": VOCAB, "n_embd": WIDTH, "n_layer": 2, "n_head": 4, "n_positions": 16},
        **{"attn_pdrop": 0, "resid_pdrop": 0, "embd_pdrop": 0, "eos_token_id": 7},
    },
    "llama": {**TIED, "rope_theta": 500.0, "rope_scaling": LLAMA3_ROPE, "torch_dtype": "bfloat16"},
    "mistral": {**DECODER, "sliding_window": 4, "pad_token_id": 3},
    "qwen2": {**DECODER, "use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
    "qwen3": {
        **DECODER,
        "head_dim": 16,
        "rope_parameters": {"rope_type": "linear", "rope_theta": 50.0, "factor": 2.0},
    },
    "gemma": TIED,
    "gemma2": {
        **TIED,
        **{"sliding_window": 4, "query_pre_attn_scalar": 5},
        **{"attn_logit_softcapping": 1.0, "final_logit_softcapping": 2.0},
    },
}


def gpt2_shapes():
    shapes = {"wte.weight": [VOCAB, WIDTH], "wpe.weight": [16, WIDTH]}
    layers = {"ln_f": [WIDTH]}
    for block in ["h.0", "h.1"]:
        layers |= {
            f"{block}.ln_1": [WIDTH],
            f"{block}.attn.c_attn": [WIDTH, 3 * WIDTH],
            f"{block}.attn.c_proj": [WIDTH, WIDTH],
            f"{block}.ln_2": [WIDTH],
            f"{block}.mlp.c_fc": [WIDTH, 4 * WIDTH],
            f"{block}.mlp.c_proj": [4 * WIDTH, WIDTH],
        }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return {f"transformer.{name}": shape for name, shape in shapes.items()}


def decoder_shapes(family):
    head = CONFIGS[family]["head_dim"]
    layer = {
        "input_layernorm.weight": [WIDTH],
        "post_attention_layernorm.weight": [WIDTH],
        "self_attn.o_proj.weight": [WIDTH, 4 * head],
        "mlp.gate_proj.weight": [HIDDEN, WIDTH],
        "mlp.up_proj.weight": [HIDDEN, WIDTH],
        "mlp.down_proj.weight": [WIDTH, HIDDEN],
    }
    for name, heads in {"q": 4, "k": 2, "v": 2}.items():
        layer[f"self_attn.{name}_proj.weight"] = [heads * head, WIDTH]
        if family == "qwen2":
            layer[f"self_attn.{name}_proj.bias"] = [heads * head]
    if family == "qwen3":
        layer |= {f"self_attn.{name}_norm.weight": [head] for name in "qk"}
    if family == "gemma2":
        layer |= {f"{place}_feedforward_layernorm.weight": [WIDTH] for place in ["pre", "post"]}
    shapes = {"model.embed_tokens.weight": [VOCAB, WIDTH], "model.norm.weight": [WIDTH]}
    if not CONFIGS[family]["tie_word_embeddings"]:
        shapes["lm_head.weight"] = [VOCAB, WIDTH]
    return shapes | {f"model.layers.{i}.{name}": s for i in (0, 1) for name, s in layer.items()}


def weights_of(family):
    """Multiples of 1/64, which every float type holds exactly."""
    weights = {}
    for name, shape in (gpt2_shapes() if family == "gpt2" else decoder_shapes(family)).items():
        drawn = np.random.RandomState(zlib.crc32(name.encode())).randint(-16, 17, shape) / 64
        is_gain = len(shape) == 1 and name.endswith("weight") and "gemma" not in family
        weights[name] = (drawn + is_gain).astype(np.float32)
    return weights


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))
    return path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_folder(folder, family, weights=None, **settings):
    folder.mkdir(parents=True)
    write_json(folder / "config.json", {"model_type": family, **CONFIGS[family], **settings})
    if weights != {}:
        safetensors.save(folder / "model.safetensors", weights or weights_of(family))
    return folder


def records():
    """Of different lengths, and with prompts. The first has the end token inside."""
    random = np.random.RandomState(0)
    rows = [random.randint(VOCAB, size=size).tolist() for size in [5, 8, 13, 4, 9, 3]]
    rows[0][2] = 7
    return [{"input_ids": ids, "labels": [-100, -100, *ids[2:]]} for ids in rows]


WINDOW = 64
TEXTS = [
    "To be,  or not\n\n\tto be\r\n",
    " I'LL say it's 12345 or ٣², isn't it?!\n",
    "nai\u0308ve caf\u00e9, 東京 🙂\u180e \U00031350x",
    "the<s> end <mask>  the key, keys<s>",
    "",
]
WORDS = [
    " the",
    " be",
    " or",
    " not",
    "'s",
    "'LL",
    "12",
    "123",
    "34",
    "  ",
    "\n\n",
    " 東",
    "ïv",
    "?!",
]
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def spell_bytes(data):
    hidden = [byte for byte in range(256) if byte <= 32 or 127 <= byte <= 160 or byte == 173]
    return "".join(chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in data)


def bpe(alphabet, words, whole_words=(), **settings):
    """A model in which each word merges from the left."""
    merges = list(dict.fromkeys((w[:i], w[i]) for w in words for i in range(1, len(w))))
    tokens = dict.fromkeys([*alphabet, *"".join(words), *map("".join, merges), *whole_words])
    vocab = {token: number for number, token in enumerate(tokens)}
    return {"type": "BPE", "vocab": vocab, "merges": merges, **settings}


def tokenizer(model, normalizers=(), pre_tokenizers=(), starts=False):
    first = len(model["vocab"])
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    added = [
        {**plain, "id": first, "content": "<s>", "special": True},
        {**plain, "id": first + 1, "content": "<mask>", "lstrip": True, "rstrip": True},
        {**plain, "id": first + 2, "content": "key", "single_word": True, "normalized": True},
    ]
    single = [
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    template = {
        **{"type": "TemplateProcessing", "single": single, "pair": single},
        "special_tokens": {"<s>": {"id": "<s>", "ids": [first], "tokens": ["<s>"]}},
    }
    return {
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": list(normalizers)},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": list(pre_tokenizers)},
        "post_processor": template if starts else None,
        "model": model,
    }


def byte_level(**settings):
    return {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, **settings}


def split(behavior, **pattern):
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def tokenizers():
    """The designs of the families' tokenizers, by the family that brought each."""
    words = [*WORDS, "\u180e ", "\U00031350x"]
    byte_words = [spell_bytes(word.encode()) for word in words]
    alphabet = spell_bytes(range(256))
    of_bytes = bpe(alphabet, byte_words)
    old_merges = {**of_bytes, "merges": [" ".join(pair) for pair in of_bytes["merges"]]}
    marked_words = [word.replace(" ", "▁") for word in [*WORDS, "e or"]]
    unknown = {"unk_token": "<unk>", "fuse_unk": True}
    fallbacks = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces = bpe(fallbacks, marked_words, byte_fallback=True, **unknown)
    mark_spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    by_regex = [split("Isolated", Regex=LLAMA3_SPLIT), byte_level(use_regex=False)]
    digits = {"type": "Digits", "individual_digits": True}
    return {
        "gpt2": tokenizer(old_merges, [], [byte_level()]),
        "smollm": tokenizer(of_bytes, [], [digits, byte_level(add_prefix_space=True)]),
        "llama3": tokenizer(
            bpe(alphabet, byte_words, ["Ġsay"], ignore_merges=True), [], by_regex, starts=True
        ),
        "qwen2": tokenizer(of_bytes, [{"type": "NFC"}], by_regex),
        "llama2": tokenizer(
            pieces, [{"type": "Prepend", "prepend": "▁"}, mark_spaces], starts=True
        ),
        "mistral": tokenizer(pieces, [], [metaspace], starts=True),
        "gemma": tokenizer(pieces, [mark_spaces], [split("MergedWithPrevious", String=" ")], True),
        "unknowns": tokenizer(
            bpe(["<unk>"], marked_words, **unknown),
            [{"type": "NFKD"}, {"type": "Lowercase"}],
            [{**metaspace, "prepend_scheme": "always", "split": True}],
        ),
    }


def long_text():
    """Long enough to be tokenised in several parts."""
    pieces = [*WORDS, *TEXTS, " ", "\n", "e or", "x"]
    return "".join(pieces[i] for i in np.random.RandomState(1).randint(len(pieces), size=40_000))


def checksum(ids):
    """Of as many as fill whole windows."""
    return zlib.crc32(np.array(ids[: (len(ids) - 1) // WINDOW * WINDOW + 1], "<i4").tobytes())


def recorded(kind, name):
    return json.loads(RECORDED.read_text())[kind][name]
