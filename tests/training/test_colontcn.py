import numpy as np
import pytest
import torch

from colonview.jobs.settings import Settings
from colonview_training import losses
from colonview_training.networks.layout import Layout
from colonview_training.networks.tap_convolution import activated_convolution
from colonview_training.networks.tcn import ColonTCN
from tests.support.plain_colontcn import PlainColonTCN, padded

CPU = torch.device("cpu")


@pytest.mark.parametrize(("levels", "parameters"), [(13, 880_521), (12, 822_921)])
def test_it_has_the_papers_number_of_parameters(levels, parameters):
    network = ColonTCN(2048, 9, Settings(levels=levels))
    assert sum(each.numel() for each in network.parameters()) == parameters


def test_outputs_and_gradients_equal_those_of_plain_convolutions_on_a_padded_batch():
    torch.manual_seed(0)
    lengths = [1, 37, 2500, 300]
    ours = ColonTCN(20, 9, Settings(levels=9, dropout=0)).double()
    plain = PlainColonTCN(20, 9, levels=9, dropout=0).double()
    pairs = list(zip(ours.parameters(), plain.in_our_order(), strict=True))
    for mine, theirs in pairs:
        mine.data.copy_(theirs.view_as(mine))
    videos = [torch.randn(length, 20).double() for length in lengths]
    features, mask = padded(videos)
    expected = plain(features, mask).transpose(1, 2)[mask[:, 0].bool()]
    logits = ours(torch.cat(videos), Layout(lengths, CPU))
    torch.testing.assert_close(logits, expected)
    direction = torch.randn_like(logits)
    logits.backward(direction)
    expected.backward(direction)
    for mine, theirs in pairs:
        torch.testing.assert_close(mine.grad, theirs.grad.view_as(mine))


@pytest.mark.parametrize("share", [0.25, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_passes_gradients_only_where_it_kept(share):
    torch.manual_seed(0)
    x = torch.ones(4000, 64, requires_grad=True)
    out = activated_convolution(
        x, torch.eye(64)[None], torch.zeros(64), (0,), Layout([4000], CPU), share
    )
    out.sum().backward()
    assert (out == 0).float().mean().item() == pytest.approx(share, abs=0.005)
    assert out.mean().item() == pytest.approx(1, abs=0.01)
    torch.testing.assert_close(x.grad, out)


def test_class_weights_are_the_median_frequency_over_each_frequency():
    targets = [np.array([0] * 8 + [-1] * 50, np.int16), np.array([1] * 4 + [3], np.int16)]
    assert losses.median_frequency_weights(targets, 4).tolist() == [0.5, 1, 0, 4]


def test_cross_entropy_is_weighted_and_skips_unlabelled_frames():
    logits, targets = torch.randn(6, 3), torch.tensor([0, 2, -1, 1, -1, 2])
    weights = torch.tensor([0.5, 1, 3])
    expected = torch.nn.functional.cross_entropy(
        logits, targets, weights, ignore_index=-1, reduction="sum"
    )
    torch.testing.assert_close(
        losses.weighted_cross_entropy(logits.log_softmax(1), targets, weights), expected / 4
    )


def test_smoothing_is_truncated_and_never_spans_two_recordings():
    values = torch.tensor([[0.0], [-1], [-11], [-2], [-2]])
    assert losses.truncated_mse(values, Layout([3, 2], CPU)).item() == pytest.approx(
        (1 + 16 + 0) / 3
    )
