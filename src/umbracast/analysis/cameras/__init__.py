"""What real cameras cover, and how they line up with a model."""
