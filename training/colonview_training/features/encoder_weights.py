"""Finding an encoder's weights, by a timm name or in a local file. No file ever runs code."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors.torch
import timm
import torch
import torchvision
from torch import Tensor, nn

from colonview.domain.errors import ColonviewError, MissingWeightsError
from colonview.tasks.settings import TORCHVISION_RESNET

TORCHVISION_DIGEST = "0676ba61"
"""How that file's SHA-256 begins, as torchvision publishes it in the file's name."""
_TORCHVISION_URL = torchvision.models.ResNet50_Weights.IMAGENET1K_V1.url
_COPY, _COPY_DIGEST = "resnet50.tv_in1k", "5d061a3c593d795b"
"""timm publishes the same tensors on the hub, in another file format."""
_HUB_FILE = "model.safetensors"
ARCHITECTURES = (
    *("resnet50", "resnet18", "resnet34", "resnet101", "resnet152"),
    *(f"vit_{size}_patch16_224" for size in ("tiny", "small", "base", "large")),
    *(f"vit_{size}_patch8_224" for size in ("small", "base")),
    *(
        f"vit_{size}_patch14{r}_dinov2"
        for size in ("small", "base", "large")
        for r in ("", "_reg4")
    ),
)
_WRAPPERS = ("state_dict", "model_state_dict", "model", "teacher")
_HEAD = re.compile(r"(fc|classifier|(\w+_)?head(_\w+)?|projector|predictor)\.|mask_token$")
"""What a network was trained with, and does not need for its features."""


def load(source: str, size: int) -> tuple[nn.Module, str, str]:
    """From a timm name, `TORCHVISION_RESNET`, or the absolute path of a weights file.

    Gives the network, its architecture (with a dot if timm knows its statistics), and a digest.
    """
    if Path(source).is_absolute():
        path = Path(source)
        architecture, tensors = recognise(path, size)
    elif source == TORCHVISION_RESNET:
        path = file_at_hand(source) or _download_torchvision()
        architecture, tensors = "resnet50", read_tensors(path)
    else:
        path = hub_file(source)
        tensors = read_tensors(path)
        architecture = source if "." in source else f"{source}."
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest.startswith((TORCHVISION_DIGEST, _COPY_DIGEST)):
        digest = TORCHVISION_DIGEST
    elif source == TORCHVISION_RESNET:
        raise ColonviewError(
            f"{path} is not torchvision's ResNet-50 IMAGENET1K_V1, and no other weights can stand "
            "in. Remove it, and try again."
        )
    network = build(architecture, size)
    load_into(network, tensors)
    return network, architecture, digest


def remark(source: str) -> str:
    """What to tell the user of weights that have just been loaded."""
    if source == TORCHVISION_RESNET and not _torchvision_path().is_file():
        return (
            "torchvision's file of IMAGENET1K_V1 is not at hand, so the encoder is timm's copy of "
            f"those weights ({_COPY})."
        )
    return ""


def file_at_hand(source: str) -> Path | None:
    """Where its weights lie, if they need no download."""
    path: object = Path(source)
    if source == TORCHVISION_RESNET:
        path = _torchvision_path() if _torchvision_path().is_file() else file_at_hand(_COPY)
    elif not Path(source).is_absolute():
        repository = _repository(source)
        path = repository and huggingface_hub.try_to_load_from_cache(repository, _HUB_FILE)
    return Path(path) if isinstance(path, str | Path) and Path(path).is_file() else None


def _repository(name: str) -> str | None:
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:
        return None
    return config.hf_hub_id if config else None


def hub_file(name: str) -> Path:
    """The weights of a timm model, downloaded only if this machine lacks them."""
    if not (repository := _repository(name)):
        raise MissingWeightsError(
            f"'{name}' is neither a weights file nor a pretrained timm model."
        )
    if cached := file_at_hand(name):
        return cached
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        raise MissingWeightsError(
            f"The encoder's weights could not be downloaded. Connect to the internet once, or "
            f"fetch {_HUB_FILE} from https://huggingface.co/{repository} on another machine "
            f"and choose that file as the encoder (--set encoder=FILE)."
        ) from error


def _torchvision_path() -> Path:
    """Where torchvision itself would keep the ColonTCN authors' encoder."""
    return Path(torch.hub.get_dir(), "checkpoints", _TORCHVISION_URL.rpartition("/")[2])


def _download_torchvision() -> Path:
    url, path = _TORCHVISION_URL, _torchvision_path()
    with suppress(OSError, RuntimeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), TORCHVISION_DIGEST, progress=False)
        return path
    try:
        return hub_file(_COPY)
    except MissingWeightsError as error:
        raise ColonviewError(
            "torchvision's ResNet-50 weights IMAGENET1K_V1 could not be downloaded, and no "
            f"others can stand in. Fetch {url} on another machine, and save it as {path}."
        ) from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise MissingWeightsError(f"The weights file {path} is missing.")
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        content: Any = torch.load(path, map_location="cpu", weights_only=True)
        content = next((content[key] for key in _WRAPPERS if key in content), content)
        return {key: value for key, value in content.items() if isinstance(value, Tensor)}
    except Exception as error:
        raise ColonviewError(
            f"{path.name} is not a file of plain weights (safetensors, or a PyTorch state dict)."
        ) from error


def build(architecture: str, size: int) -> nn.Module:
    sized: dict[str, Any] = {"img_size": size} if architecture.startswith("vit_") else {}
    return timm.create_model(architecture, num_classes=0, **sized)


def feature_width(source: str, size: int) -> int:
    """Without downloading anything."""
    if Path(source).is_absolute():
        source, _ = recognise(Path(source), size)
    try:
        with torch.device("meta"):
            name = "resnet50" if source == TORCHVISION_RESNET else source
            # Only timm's own list: a name such as `hf-hub:…` would be fetched.
            network = build(name.rpartition(":")[2], size)
            return int(network.eval()(torch.empty(1, 3, size, size)).shape[1])
    except (RuntimeError, AssertionError) as error:
        raise ColonviewError(
            f"'{source}' is not a timm model for pictures of that size."
        ) from error


def load_into(network: nn.Module, tensors: dict[str, Tensor]) -> None:
    if isinstance(network, timm.models.VisionTransformer):
        # Renames DINO's keys, and resamples position embeddings to our picture size.
        tensors = timm.models.vision_transformer.checkpoint_filter_fn(tensors, network)
    missing, spare = network.load_state_dict(tensors, strict=False)
    if missing:
        raise ColonviewError(f"The encoder's weights lack '{missing[0]}'.")
    heads = network.pretrained_cfg.get("classifier") or ()  # type: ignore[union-attr, operator]
    if left := [key for key in spare if not (_HEAD.match(key) or key.startswith(heads))]:
        raise ColonviewError(
            f"The encoder's weights hold '{left[0]}' and {len(left) - 1:,} more that its "
            "architecture has no place for, so they are those of another network."
        )


def recognise(path: Path, size: int) -> tuple[str, dict[str, Tensor]]:
    """The architecture of a local file, and its tensors under that architecture's names."""
    for tensors in _unprefixed(read_tensors(path)):
        fits = []
        for architecture in ARCHITECTURES:
            if architecture.startswith("vit_") != ("cls_token" in tensors):
                continue
            with torch.device("meta"):
                wanted = dict(build(architecture, size).named_parameters())
            wanted.pop("pos_embed", None)
            found = {key.replace("register_tokens", "reg_token"): tensors[key] for key in tensors}
            if all(key in found and found[key].shape == wanted[key].shape for key in wanted):
                fits.append((len(wanted), architecture))
        if fits:  # A ResNet-34 holds all of a ResNet-18's names, so take the fullest match.
            return max(fits)[1], tensors
    raise ColonviewError(f"{path.name} holds neither a ResNet nor a ViT that colonview knows.")


def _unprefixed(tensors: dict[str, Tensor]) -> Iterator[dict[str, Tensor]]:
    """Training frameworks save a backbone under prefixes such as `module.backbone.`."""
    for key in tensors:
        for landmark in ("layer1.0.conv1.weight", "cls_token"):
            if key.endswith(landmark):
                prefix = key.removesuffix(landmark)
                yield {
                    k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)
                }
