import numpy as np
import pytest
import timm
import torch

from colonview.domain.errors import ColonviewError
from colonview_training.encoder import Encoder
from colonview_training.extraction import Extractor
from colonview_training.feature_cache import FeatureFile

CPU = torch.device("cpu")


@pytest.mark.parametrize("architecture", ["resnet34", "vit_tiny_patch16_224"])
def test_a_local_file_is_recognised_and_gives_timms_own_features(architecture, tmp_path):
    plain = timm.create_model(architecture, num_classes=0).eval()
    wrapped = {f"module.backbone.{key}": value for key, value in plain.state_dict().items()}
    torch.save({"state_dict": wrapped}, tmp_path / "weights.pth")
    encoder = Encoder.load(str(tmp_path / "weights.pth"), 224, CPU)
    pictures = np.random.default_rng(0).integers(0, 256, (2, 224, 224, 3), np.uint8)
    scaled = (pictures / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = plain(torch.from_numpy(scaled).float().permute(0, 3, 1, 2)).detach()
    assert encoder.identity["architecture"] == architecture
    assert np.allclose(encoder(torch.from_numpy(pictures)), expected, rtol=2e-3, atol=1e-3)


def test_a_weights_file_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"conv1.weight": Payload()}, tmp_path / "weights.pth")
    with pytest.raises(ColonviewError, match="not a file of plain weights"):
        Encoder.load(str(tmp_path / "weights.pth"), 224, CPU)
    assert not (tmp_path / "ran").exists()


def test_a_denser_sampling_encodes_only_the_new_frames(workspace, recording, random_weights):
    extractor = Extractor(Encoder.load(str(random_weights), 64, CPU), workspace.cache, print)
    encoded = []
    sparse = extractor.features(recording, np.arange(0, 100, 10), encoded.append)[0].read()
    dense = extractor.features(recording, np.arange(0, 100, 5), encoded.append)[0].read()
    assert sum(encoded) == 20
    assert np.array_equal(dense[::2], sparse)


def test_a_write_cut_short_costs_only_its_own_rows(tmp_path):
    file, rows = FeatureFile(tmp_path, "v", 4), np.arange(12, dtype=np.float16).reshape(3, 4)
    file.append(np.array([5, 0]), rows[:2])
    with (tmp_path / "v.features").open("ab") as out:
        out.write(b"half a batch")
    assert file.missing(np.array([0, 5, 9])).tolist() == [9]
    file.append(np.array([9]), rows[2:])
    assert np.array_equal(file.select(np.array([0, 5, 9])).read(), rows[[1, 0, 2]])
