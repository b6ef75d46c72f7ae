"""Turning a Llama-like model's safetensors into one GGUF file at Q4_0, a few rows at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter, TokenType
from numpy.typing import NDArray
from safetensors import safe_open

from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.local.download import ProgressMeter
from auto_tool_agent.models.local.names import SafetensorsRepo

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Tensor:
    shard: Path
    key: str
    name: str
    """As llama.cpp knows it."""
    shape: tuple[int, ...]

    @property
    def type(self) -> GGMLQuantizationType:
        if len(self.shape) == 1:
            return GGMLQuantizationType.F32
        # These choose the next token directly, with no later layer to even out their rounding.
        if self.name in ("token_embd.weight", "output.weight"):
            return GGMLQuantizationType.Q8_0
        return GGMLQuantizationType.Q4_0

    @property
    def size(self) -> int:
        return int(np.prod(gguf.quant_shape_to_byte_shape(self.shape, self.type)))


def convert(
    source: SafetensorsRepo, config: Path, tokenizer: Path, shards: Sequence[Path], target: Path, emit: Emit
) -> None:
    settings = json.loads(config.read_bytes())
    names = gguf.get_tensor_name_map(_ARCHITECTURES[settings["model_type"]], settings["num_hidden_layers"])
    tensors = [tensor for shard in shards for tensor in _tensors_in(shard, names)]
    meter = ProgressMeter(emit, f"Converting {source.repo}", sum(tensor.size for tensor in tensors))

    with closing(GGUFWriter(target, settings["model_type"])) as writer:
        writer.add_name(source.repo)
        _describe_network(writer, settings)
        _describe_tokenizer(writer, json.loads(tokenizer.read_bytes()), settings, source.pre_tokenizer)
        for tensor in tensors:
            writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), tensor.size, tensor.type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_quantized(tensor, _head_size(settings)))
            meter.update(tensor.size)
    meter.finish()


def _describe_network(writer: GGUFWriter, settings: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(settings["vocab_size"])
    writer.add_context_length(settings["max_position_embeddings"])
    writer.add_block_count(settings["num_hidden_layers"])
    writer.add_embedding_length(settings["hidden_size"])
    writer.add_feed_forward_length(settings["intermediate_size"])
    writer.add_head_count(settings["num_attention_heads"])
    writer.add_head_count_kv(settings["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(settings["rms_norm_eps"])
    writer.add_rope_freq_base(settings["rope_theta"])
    writer.add_rope_dimension_count(_head_size(settings))


def _describe_tokenizer(writer: GGUFWriter, tokenizer: dict[str, Any], settings: dict[str, Any], pre: str) -> None:
    known = {number: (text, TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        known[added["id"]] = (added["content"], TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED)
    tokens = [known[number] for number in range(settings["vocab_size"])]
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(settings["bos_token_id"])
    writer.add_eos_token_id(settings["eos_token_id"])
    writer.add_add_bos_token(False)


def _head_size(settings: dict[str, Any]) -> int:
    return int(settings["hidden_size"] // settings["num_attention_heads"])


def _tensors_in(shard: Path, names: gguf.TensorNameMap) -> Iterator[_Tensor]:
    with safe_open(shard, "numpy") as file:
        for key in file.offset_keys():
            name = names[key.removesuffix(".weight")] + ".weight"
            yield _Tensor(shard, key, name, tuple(file.get_slice(key).get_shape()))


def _quantized(tensor: _Tensor, head_size: int) -> NDArray[Any]:
    rows = tensor.shape[0]
    pieces = []
    for start in range(0, rows, _ROWS_AT_ONCE):
        # Opened anew each time: the pages of a mapped file count as this process's memory until it is closed.
        with safe_open(tensor.shard, "numpy") as file:
            values = file.get_slice(tensor.key)[start : min(start + _ROWS_AT_ONCE, rows)]
        pieces.append(gguf.quantize(values.astype(np.float32), tensor.type))
    whole = np.concatenate(pieces)
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # The original rotates each row of a head's first half with one of its second; llama.cpp rotates neighbours.
        return whole.reshape(-1, 2, head_size // 2, whole.shape[1]).swapaxes(1, 2).reshape(whole.shape)
    return whole
