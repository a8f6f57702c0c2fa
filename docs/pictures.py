"""Redraws the manual's pictures."""

from pathlib import Path

import umbracast as uc
from umbracast.demo.comparison import Comparison
from umbracast.demo.scenes import still_life
from umbracast.demo.town import town

IMAGES = Path(__file__).parent / "images"

uc.save_image(Comparison(still_life(), (600, 560)).draw(), IMAGES / "still-life.png")
uc.save_image(uc.render(town()), IMAGES / "town.png")
