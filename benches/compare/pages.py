"""Draws pages as a PDF renderer gives them: `pages.py OUT PHOTO...`.

They are RGB PNGs of A4 or letter size, at 100 to 300 dots per inch. Every other one has a photo.
"""

import random
import string
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

A4, LETTER = (8.27, 11.69), (8.5, 11)
PAGES = [(LETTER, 100), (A4, 150), (A4, 144), (LETTER, 200), (A4, 300), (LETTER, 150)]


def page(inches: tuple[float, float], dots: int, photo: str | None) -> Image.Image:
    width, height = (round(side * dots) for side in inches)
    sheet, draw = Image.new("RGB", (width, height), "white"), random.Random(width)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(11 / 72 * dots)
    for top in range(dots, height - dots, dots // 5):
        words = (
            "".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(13)
        )
        pen.text((dots, top), " ".join(words), "black", font)
    if photo:
        figure = ImageOps.fit(Image.open(photo).convert("RGB"), (4 * dots, 3 * dots))
        sheet.paste(figure, (2 * dots, 2 * dots))
    return sheet


def main(out: str, *photos: str) -> None:
    for number, (inches, dots) in enumerate(PAGES):
        photo = photos[number % len(photos)] if number % 2 else None
        page(inches, dots, photo).save(Path(out, f"{number}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
