"""The Study page, and handing recordings out and merging them back."""
