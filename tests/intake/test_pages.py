import os
import time

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageOps
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, NameObject, NumberObject

from slatewise.config import Settings
from slatewise.intake.images import View
from slatewise.intake.isolation import IsolatedProcess
from slatewise.intake.pages import Decoder
from slatewise.records import InputError
from slatewise.storage.files import find_file
from tests.support.files import picture, write_encrypted_pdf

VIEW = View(32, squash=True)


@pytest.fixture(scope="module")
def decode():
    decoder = Decoder(Settings(max_megapixels=20, max_pages=5, max_file_mb=5))

    def pages(path, view=VIEW):
        document = decoder.open(find_file(str(path)))
        return [decoder.page(document, page, view) for page in range(1, document.pages + 1)]

    yield pages
    decoder.close()


def looks_like(pixels, image):
    expected = np.asarray(image.convert("RGB").resize(pixels.shape[1::-1]), dtype=float)
    return np.abs(pixels - expected).mean() < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(decode, tmp_path, suffix, orientation):
    image = picture(0, (480, 640))
    exif = image.getexif()
    exif[0x0112] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=exif)
    upright = ImageOps.exif_transpose(image)
    assert looks_like(decode(tmp_path / f"a.{suffix}")[0], upright)
    (fitted,) = decode(tmp_path / f"a.{suffix}", View(64))
    assert fitted.shape[1::-1] == (upright.width // 10, upright.height // 10)


def test_deep_transparent_and_cmyk_images_look_right(decode, tmp_path):
    grey = picture(0).convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.merge("LA", [Image.new("L", grey.size, 0), ImageOps.invert(grey)]).save(tmp_path / "ink.png")
    grey.convert("CMYK").save(tmp_path / "cmyk.jpg")
    assert all(looks_like(decode(path)[0], grey) for path in tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["tiff", "pdf"])
def test_pages_come_in_order_whatever_the_file_is_called(decode, tmp_path, suffix):
    images = [picture(1), picture(2, (300, 200)).convert("L"), picture(3)]
    images[0].save(tmp_path / "scan.jpg", suffix, save_all=True, append_images=images[1:])
    assert all(looks_like(*pair) for pair in zip(decode(tmp_path / "scan.jpg"), images, strict=True))


@pytest.mark.parametrize("change", ["none", "turned", "cropped", "inverted"])
def test_a_scanned_pdf_looks_as_it_does_in_a_viewer(decode, tmp_path, change):
    picture(1).convert("L").save(tmp_path / "plain.pdf")
    writer = PdfWriter(clone_from=tmp_path / "plain.pdf")
    page = writer.pages[0]
    if change == "turned":
        page.rotate(90)
    elif change == "cropped":
        page.cropbox.upper_right = (60, 80)
    elif change == "inverted":
        page["/Resources"]["/XObject"]["/image"][NameObject("/Decode")] = ArrayObject(map(NumberObject, (1, 0)))
    writer.write(tmp_path / "a.pdf")
    assert looks_like(decode(tmp_path / "a.pdf")[0], pypdfium2.PdfDocument(tmp_path / "a.pdf")[0].render().to_pil())


def _truncated(path):
    picture(0, (800, 800)).save(path, "jpeg")
    path.write_bytes(path.read_bytes()[:3000])


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("not a picture"), "is corrupt"),
        (lambda path: path.write_text("%PDF-1.4 and no more"), "is corrupt"),
        (_truncated, "is corrupt: .*truncated"),
        (write_encrypted_pdf, "is encrypted"),
        (lambda path: path.write_bytes(bytes(6 << 20)), "too large: over 5 MB"),
        (lambda path: Image.new("1", (5000, 5000)).save(path, "png"), "too large: 5000 x 5000"),
        (lambda path: Image.new("1", (5000, 5000)).save(path, "pdf"), "too large: 5000 x 5000"),
        (lambda path: picture(0).save(path, "tiff", append_images=[picture(1)] * 5), "over 5 pages"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_bad_file_gives_its_reason(decode, tmp_path, write, reason):
    write(tmp_path / "bad")
    with pytest.raises(InputError, match=reason):
        decode(tmp_path / "bad")


@pytest.mark.parametrize(("call", "reason"), [((os._exit, 11), "crashed"), ((time.sleep, 60), "took over 0.5 s")])
def test_a_crash_or_a_hang_costs_that_call_alone(call, reason):
    process = IsolatedProcess(seconds=0.5)
    with pytest.raises(InputError, match=reason):
        process.call(*call)
    assert process.call(abs, -3) == 3
    process.close()


@pytest.mark.integration
def test_ordinary_files_from_other_programs(evaluation_data):
    decoder, rejected, landscapes = Decoder(Settings()), {}, []
    for path in sorted((evaluation_data / "format_samples/files").glob("*/*")):
        try:
            document = decoder.open(find_file(str(path)))
            pages = [decoder.page(document, page, VIEW) for page in range(1, document.pages + 1)]
            landscapes += pages if path.name.startswith("Landscape") else []
        except InputError as error:
            rejected[path.name] = str(error).partition(":")[0].partition(",")[0]
    assert rejected == {"libreoffice-writer-password.pdf": "is encrypted", "linn.txt": "is corrupt"}
    assert [looks_like(each, Image.fromarray(landscapes[0])) for each in landscapes] == [True] * 8
