"""Draw the README's picture: `python -m benchmarks.showcase`. It needs the Noto fonts of synth/fonts.txt."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from east import Detector
from east.io.drawing import encode_jpeg
from east.io.images import read_image
from render_set import SYSTEM_FONTS
from synth.canvas import Canvas, Colour, Style
from synth.faces import find_faces

ROOT = Path(__file__).resolve().parent.parent
WIDTH, HEIGHT = 640, 360  # of each panel
INK, PAPER, NAVY, GOLD = (30, 30, 36), (250, 248, 242), (22, 44, 92), (255, 214, 92)
BILL = (
    ("Item", "Qty", "Amount"),
    ("Espresso", "2", "5.80"),
    ("Croissant", "1", "3.25"),
    ("Baguette", "4", "11.60"),
    ("Discount", "1", "-2.00"),
)
GREETINGS = {
    "Welcome": "NotoSans-Bold.ttf",
    "Привет": "NotoSans-Bold.ttf",
    "欢迎光临": "NotoSansCJK-Bold.ttc",
    "ようこそ": "NotoSansCJK-Bold.ttc",
    "환영합니다": "NotoSansCJK-Bold.ttc",
    "مرحبا": "NotoSansArabic-Bold.ttf",
    "स्वागत": "NotoSansDevanagari-Bold.ttf",
    "สวัสดี": "NotoSansThai-Bold.ttf",
}


def _style(font_file: str, size: int, colour: Colour) -> Style:
    (face,) = find_faces([next(SYSTEM_FONTS.rglob(font_file))])
    return Style(face, size, colour)


def _shop_signs() -> np.ndarray:
    two_shops = read_image(ROOT / "demo_images/shop_fronts.jpg")[185:665, :853]
    return cv2.resize(two_shops, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def _arched_sign() -> np.ndarray:
    canvas = Canvas(WIDTH, HEIGHT, NAVY)
    style = _style("NotoSerif-Bold.ttf", 48, GOLD)
    canvas.write_on_curve(["HARBOUR", "ROASTERS"], complex(WIDTH / 2, 70), 0, 1 / 260, style)
    canvas.write_on_curve(["1987"], complex(WIDTH / 2, 190), 0, 0, style)
    canvas.write_on_curve(["Handcrafted"], complex(WIDTH / 2, 305), 0, -1 / 200, style._replace(size=40))
    return np.asarray(canvas.image)


def _table() -> np.ndarray:
    canvas = Canvas(WIDTH, HEIGHT, PAPER)
    style = _style("NotoSans-Regular.ttf", 26, INK)
    for number, (item, quantity, amount) in enumerate(BILL):
        baseline = 62 + 62 * number
        canvas.write(item, 50, baseline, style)
        canvas.write(quantity, 340 - style.width_of(quantity) / 2, baseline, style)
        canvas.write(amount, 590 - style.width_of(amount), baseline, style)
        canvas.pen.line([40, baseline + 22, 600, baseline + 22], (170, 170, 170))
    return np.asarray(canvas.image)


def _scripts() -> np.ndarray:
    canvas = Canvas(WIDTH, HEIGHT, (120, 28, 34))
    for number, (greeting, font_file) in enumerate(GREETINGS.items()):
        row, column = divmod(number, 2)
        style = _style(font_file, 40, PAPER)
        canvas.write(greeting, 170 + 300 * column - style.width_of(greeting) / 2, 72 + 82 * row, style)
    return np.asarray(canvas.image)


def main() -> None:
    picture = np.vstack([np.hstack([_shop_signs(), _arched_sign()]), np.hstack([_table(), _scripts()])])
    (ROOT / "docs/demo.jpg").write_bytes(encode_jpeg(Detector("fast")(picture).draw(picture), quality=85))


if __name__ == "__main__":
    main()
