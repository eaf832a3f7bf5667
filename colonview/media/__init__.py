"""Pictures: frame indexes and the readers that use them."""
