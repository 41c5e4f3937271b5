"""The embedding model, and what passes between Sayso and the process that runs it."""

from typing import Literal

from msgspec import Struct

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
FILE_SIZES = {TOKENIZER: 711_661, WEIGHTS: 22_972_370}
DIMENSIONS = 384
MOST_TOKENS = 256

WORKER_FLAG = "--embedding-worker"


class Status(Struct, frozen=True):
    # asleep: no process is running, and the next search starts one.
    state: Literal["asleep", "starting", "downloading", "ready", "unavailable"]
    done: int = 0  # bytes
    total: int = 0
    reason: str = ""  # why it is unavailable


class Request(Struct):
    """One line of JSON. The worker's lines are each a `Status`, or the float32 vectors as bytes."""

    texts: list[str]
    keep: bool
