"""Hours of direct sun."""
