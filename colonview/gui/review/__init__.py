"""The page on which a recording is watched and corrected."""
