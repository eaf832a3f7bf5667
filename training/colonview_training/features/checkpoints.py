"""Weights files as other code saves them, under timm's names. No file ever runs code."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from colonview.domain.errors import ColonviewError, MissingWeightsError

Tensors = dict[str, Tensor]
_WRAPPERS = ("teacher", "state_dict", "model_state_dict", "model", "student")
_PLAIN: list[Any] = [
    argparse.Namespace,
    *(np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType, np.dtypes.Int64DType),
    *((np.float64().__reduce__()[0], f"numpy.{n}.multiarray.scalar") for n in ("core", "_core")),
]
"""DINO saves its arguments, and rates that NumPy worked out, beside the weights."""
_OF_DINOV2 = (
    (r"blocks\.\d+\.(\d+)\.", r"blocks.\1."),  # In training, it keeps its blocks in chunks.
    # The rest are the transformers library's names.
    (r"embeddings\.position_embeddings$", "pos_embed"),
    (r"embeddings\.patch_embeddings\.projection\.", "patch_embed.proj."),
    (r"embeddings\.(\w+_tokens?)$", r"\1"),
    (r"encoder\.layer\.(\d+)\.", r"blocks.\1."),
    (r"attention\.output\.dense\.", "attn.proj."),
    (r"layer_scale(\d)\.lambda1$", r"ls\1.gamma"),
    (r"^(dinov2\w*\.)?layernorm\.", r"\1norm."),
)
_QUERY = "attention.attention.query."


def read_tensors(path: Path) -> Tensors:
    """Of a teacher and a student, the teacher's."""
    if not path.is_file():
        raise MissingWeightsError(f"The weights file {path} is missing.")
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        with torch.serialization.safe_globals(_PLAIN):
            content: Any = torch.load(path, map_location="cpu", weights_only=True)
        content = next((content[key] for key in _WRAPPERS if key in content), content)
        return {key: value for key, value in content.items() if isinstance(value, Tensor)}
    except Exception as error:
        raise ColonviewError(
            f"{path.name} is not a file of plain weights (safetensors, or a PyTorch state dict)."
        ) from error


def backbones(tensors: Tensors, landmarks: tuple[str, ...]) -> Iterator[Tensors]:
    """Each part that holds a landmark, without its prefix, such as `module.backbone.`."""
    if any(key.endswith("cls_token") for key in tensors):
        tensors = _as_a_vit(tensors)
    prefixes = {
        key.removesuffix(landmark)
        for key in tensors
        for landmark in landmarks
        if f".{key}".endswith(f".{landmark}")
    }
    for prefix in sorted(prefixes, key=lambda each: ("teacher" not in each, len(each), each)):
        yield {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def _as_a_vit(tensors: Tensors) -> Tensors:
    named = {}
    for key, tensor in tensors.items():
        for theirs, ours in _OF_DINOV2:
            key = re.sub(theirs, ours, key)
        named[key] = tensor
    for key in [key for key in named if _QUERY in key]:
        parts = [key.replace(".query.", f".{each}.") for each in ("query", "key", "value")]
        if all(each in named for each in parts):
            named[key.replace(_QUERY, "attn.qkv.")] = torch.cat(list(map(named.pop, parts)))
    return named
