import gguf
import numpy as np
import pytest


@pytest.fixture(scope="module")
def converted(tiny_gguf):
    return {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in gguf.GGUFReader(tiny_gguf).tensors
    }


def is_near(values, original, share):
    original = original.astype(np.float32)
    return np.linalg.norm(values - original) <= share * np.linalg.norm(original)


def test_every_tensor_arrives_with_the_precision_of_its_kind(converted, weights):
    assert len(converted) == len(weights)
    assert is_near(converted["output_norm.weight"], weights["model.norm.weight"], 0)
    assert is_near(converted["token_embd.weight"], weights["model.embed_tokens.weight"], 0.01)
    assert is_near(converted["blk.1.ffn_down.weight"], weights["model.layers.1.mlp.down_proj.weight"], 0.1)


@pytest.mark.parametrize(("part", "heads"), [("q", 2), ("k", 1)])
def test_rows_that_rotate_together_become_neighbours(converted, weights, part, heads):
    order = [head * 32 + row + half for head in range(heads) for row in range(16) for half in (0, 16)]
    original = weights[f"model.layers.0.self_attn.{part}_proj.weight"]
    assert is_near(converted[f"blk.0.attn_{part}.weight"], original[order], 0.1)
