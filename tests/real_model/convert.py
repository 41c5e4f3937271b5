"""Downloads SmolLM2 (3.4 GB) and writes it as an 8-bit GGUF (1.8 GB) that can call tools.

.venv/bin/python -m pip install -c packaging/constraints.txt -e ".[convert]"
.venv/bin/python tests/real_model/convert.py .tools/model.gguf
"""

import argparse
import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (importing it teaches NumPy the weights' bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

ARCHITECTURE = gguf.MODEL_ARCH.LLAMA
EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0
# GGUF's key for each whole number in config.json.
SIZES = {
    gguf.Keys.LLM.BLOCK_COUNT: "num_hidden_layers",
    gguf.Keys.LLM.CONTEXT_LENGTH: "max_position_embeddings",
    gguf.Keys.LLM.EMBEDDING_LENGTH: "hidden_size",
    gguf.Keys.LLM.FEED_FORWARD_LENGTH: "intermediate_size",
    gguf.Keys.LLM.VOCAB_SIZE: "vocab_size",
    gguf.Keys.Attention.HEAD_COUNT: "num_attention_heads",
    gguf.Keys.Attention.HEAD_COUNT_KV: "num_key_value_heads",
}


def add_shape(writer, config):
    for key, field in SIZES.items():
        writer.add_uint32(key.format(arch=writer.arch), config[field])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    control = {added["content"] for added in tokenizer["added_tokens"]}
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    tokens = [by_id[number] for number in range(len(by_id))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if x in control else gguf.TokenType.NORMAL for x in tokens]
    )
    extras = gguf.SpecialVocab(source, load_merges=True)
    extras.chat_template = Path(__file__).with_name("chat_template.jinja").read_text(encoding="utf-8")
    extras.add_special_token["bos"] = False
    extras.add_to_gguf(writer, quiet=True)


def pair_rotary_rows(matrix, head_size):
    """Within a head, Hugging Face rotates row i with row i + half, and llama.cpp rotates neighbours."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    head_starts = np.arange(0, len(matrix), head_size)
    return matrix[np.add.outer(head_starts, within_head).ravel()]


def add_weights(writer, source, config):
    renaming = gguf.TensorNameMap(ARCHITECTURE, config["num_hidden_layers"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    with safe_open(source / "model.safetensors", "numpy") as stored:
        for key in stored.offset_keys():
            kind, name = renaming.get_type_and_name(key, try_suffixes=[".weight"])
            values = stored.get_tensor(key).astype(np.float32)
            if kind in (gguf.MODEL_TENSOR.ATTN_Q, gguf.MODEL_TENSOR.ATTN_K):
                values = pair_rotary_rows(values, config["hidden_size"] // config["num_attention_heads"])
            precision = EIGHT_BIT if values.ndim == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(name, gguf.quantize(values, precision), raw_dtype=precision)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="or another size of it"
    )
    flags = parser.parse_args()
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    source = Path(snapshot_download(flags.model, allow_patterns=wanted))
    config = json.loads((source / "config.json").read_bytes())
    unfinished = flags.output.with_name(f"{flags.output.name}.part")
    writer = gguf.GGUFWriter(unfinished, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    writer.add_name(flags.model)
    add_shape(writer, config)
    add_tokenizer(writer, source)
    add_weights(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(flags.output)
    print(f"SAYSO_TEST_GGUF={flags.output.resolve()}")


if __name__ == "__main__":
    main()
