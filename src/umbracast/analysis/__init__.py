"""Short recipes over exact visibility."""
