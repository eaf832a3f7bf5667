"""Temporal networks. Each maps a batch of feature sequences to logits."""
