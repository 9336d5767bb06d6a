import base64
import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import ROOT, rectangle
from PIL import Image, ImageOps

from east import Detector, InputError
from east.io.drawing import cut_out, encode_jpeg, encode_png, preview_url
from east.io.images import find_images, read_image, read_image_size, verify_image

GREY = np.array([[0, 255, 255], [255, 0, 255]], np.uint8)


def test_images_read_as_a_viewer_shows_them(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored turned a quarter anticlockwise
    for suffix in ("png", "tif"):
        Image.fromarray(np.rot90(GREY)).save(tmp_path / f"turned.{suffix}", exif=exif.tobytes())
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(GREY.astype(np.float32) / 255).save(tmp_path / "float.TIFF")
    Image.fromarray(np.dstack([0 * GREY] * 3 + [255 - GREY])).save(tmp_path / "clear.png")
    Image.fromarray(GREY).save(tmp_path / "plain.pgm")
    Image.fromarray(GREY).save(tmp_path / "misnamed.jfif", "BMP")
    assert len(find_images(tmp_path)) == 7
    for path in find_images(tmp_path):
        np.testing.assert_array_equal(read_image(path), np.dstack([GREY] * 3), path.name)
        assert verify_image(path) == read_image_size(path) == (3, 2), path.name


def test_a_phones_heic():
    pixels = read_image(ROOT / "tests/data/corner.heic")
    assert pixels.shape == (64, 96, 3) and pixels[8, 8, 0] > 200 and pixels[50, 80, 0] < 50


@pytest.mark.parametrize("size", [(20001, 10000), (10**5, 10**5), (70000, 1)])
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, size):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", *size, 8, 2, 0, 0, 0), b"IDAT"]
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    with pytest.raises(InputError, match=r"vast\.png: larger than the limit of (178|200) megapixels"):
        read_image(tmp_path / "vast.png")


@pytest.mark.parametrize("degrees", [0, 30, -40])
def test_a_crop_is_straightened(degrees):
    image, word = np.zeros((300, 300, 3), np.uint8), rectangle(150, 150, 200, 40, degrees)
    top_left_quarter = (word + word[0]) / 2
    cv2.fillPoly(image, [np.rint(top_left_quarter).astype(np.int32)], (255, 255, 255))
    crop = cut_out(image, word)
    assert crop.shape[:2] == pytest.approx((48, 216), abs=1)
    assert crop[6:22, 10:106].min() > 200 and crop[27:].max() < 50 and crop[:, 111:].max() < 50


@pytest.mark.slow
def test_reference_images(shared):
    folder, detector = shared / "inputs/images", Detector()
    expected = detector(folder / "plain.png").quads
    assert len(expected) == 3
    for path in find_images(folder):
        if path.stem in ("truncated", "not_an_image"):
            for reader in (read_image, verify_image):
                with pytest.raises(InputError, match=path.name):
                    reader(path)
        elif path.stem in ("one_pixel", "strip"):
            assert not len(detector(path))
        else:
            assert verify_image(path) == read_image_size(path) == read_image(path).shape[1::-1]
            gaps = np.abs(detector(path).quads[:, None] - expected).max(axis=(2, 3))
            assert gaps.shape == (3, 3) and gaps.min(axis=0).max() < 10, path.name


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_malformed_tag_does_not_stop_a_photo_being_turned(tmp_path, orientation):
    clean = Image.Exif()
    clean[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / "clean.png", exif=clean)
    # The resolution, which should be a fraction, is stored as text.
    tags = struct.pack("<HHHIIHHI4sI", 2, 0x0112, 3, 1, orientation, 0x011A, 2, 3, b"72", 0)
    Image.fromarray(GREY).save(tmp_path / "odd.png", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    with Image.open(tmp_path / "clean.png") as image:
        np.testing.assert_array_equal(read_image(tmp_path / "odd.png")[..., 0], ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    "name, values",
    [
        ("8_bits_in_16.png", GREY.astype(np.uint16)),
        ("10_bits_in_16.png", GREY.astype(np.uint16) * 4),
        ("10_bits_in_colour.png", np.dstack([GREY.astype(np.uint16) * 4] * 3)),
        ("10_bits_with_alpha.png", np.dstack([GREY.astype(np.uint16) * 4] * 3 + [np.full((2, 3), 65535, np.uint16)])),
        ("12_bits_in_colour.tif", np.dstack([GREY.astype(np.uint16) * 16] * 3)),
        ("32_bits.tif", GREY.astype(np.int32)),
        ("floats_to_255.tif", GREY.astype(np.float32)),
        ("floats_to_65535.tif", GREY.astype(np.float32) * 257),
        ("floats_that_overshoot.tif", GREY.astype(np.float32) / 240),
        ("floats_with_gaps.tif", np.where(GREY, 1, np.nan).astype(np.float32)),
        ("narrow_band.png", GREY.astype(np.uint16) + 30000),
    ],
)
def test_deep_pixels_keep_their_contrast(tmp_path, name, values):
    cv2.imwrite(str(tmp_path / name), values)
    np.testing.assert_allclose(read_image(tmp_path / name), np.dstack([GREY] * 3), atol=1)


@pytest.mark.parametrize("inks", [[255], [215], [0], [128], [0, 255], [0, 128, 255]])
def test_ink_of_any_tone_stands_out_from_transparency(tmp_path, inks):
    pixels = np.zeros((2, 4, 4), np.uint8)
    pixels[0, : len(inks)] = [(ink, ink, ink, 255) for ink in inks]
    Image.fromarray(pixels).save(tmp_path / "logo.png")
    row = read_image(tmp_path / "logo.png")[0, :, 0].astype(int)
    assert np.abs(row[: len(inks)] - row[-1]).min() > 60


def test_a_small_caption_shows_beside_a_large_pale_area(tmp_path):
    pixels = np.zeros((400, 400, 4), np.uint8)
    pixels[:380], pixels[390, 10:60, 3] = (200, 220, 255, 255), 255
    Image.fromarray(pixels).save(tmp_path / "chart.png")
    assert read_image(tmp_path / "chart.png")[395, 30, 0] > 100


def test_reference_pixel_formats(shared):
    folder, detector = shared / "inputs/odd_images", Detector("fast")
    expected = detector(folder / "plain.png").quads
    for path in find_images(folder):
        if path.name not in ("three_pages.tif", "anim.gif"):
            gaps = np.abs(detector(path).quads[:, None] - expected).max(axis=(2, 3))
            assert gaps.shape == (3, 3) and gaps.min(axis=0).max() < 10, path.name


def test_a_16_bit_picture_with_alpha_is_turned_by_its_exif(tmp_path):
    stored = np.dstack([np.rot90(GREY)] * 3 + [np.full((3, 2), 255)]).astype(np.uint16) * 257
    png, exif = cv2.imencode(".png", stored)[1].tobytes(), Image.Exif()
    exif[0x0112] = 6
    chunk = b"eXIf" + exif.tobytes()[len(b"Exif\0\0") :]
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(png[:33] + framed + png[33:])  # just after the header
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), np.dstack([GREY] * 3))


def test_encoded_pictures_keep_their_colours_and_a_thin_preview_its_last_row():
    image = np.full((2, 3000, 3), (250, 120, 10), np.uint8)
    preview = base64.b64decode(preview_url(image, 300).split(",")[1])
    for content, size in (encode_png(image), (3000, 2)), (encode_jpeg(image), (3000, 2)), (preview, (300, 1)):
        picture = Image.open(io.BytesIO(content))
        assert picture.size == size and np.abs(np.asarray(picture, int) - image[0, 0]).max() <= 3
