"""Temporal networks. Each maps recordings' features to logits shaped (stage, time, class)."""
