"""From pictures to cached features, through a frozen encoder."""
