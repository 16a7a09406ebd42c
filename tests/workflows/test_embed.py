import os
import shutil

import numpy as np
import pytest

from slatewise import InputError, SetupError, Slatewise
from slatewise.storage import embeddings, files
from slatewise.workflows.embed import embed_corpus
from tests.support.files import picture, read_csv, read_summary, read_vectors, write_encrypted_pdf, write_pictures


@pytest.fixture
def source(tmp_path):
    return write_pictures(tmp_path / "source", range(3))


@pytest.fixture
def embed(source, settings, tmp_path):
    def counts(folder=source, using=settings, **options):
        embed_corpus(folder, tmp_path / "out", using, **options)
        summary = read_summary(tmp_path / "out")
        return summary["processed"], summary["skipped"], summary["rejected"]

    return counts


def test_good_pages_are_embedded_and_bad_files_explained(embed, source, settings, tmp_path):
    (source / "deep").mkdir()
    for name in ("deep/stack.tif", "stack.PDF"):
        picture(10).save(source / name, save_all=True, append_images=[picture(11)])
    (source / "empty.jpg").touch()
    (source / "cut.png").write_bytes((source / "0.png").read_bytes()[:200])
    (source / "notes.txt").write_text("not a page")
    (source / "link.png").symlink_to("nowhere")
    (source / "deep/loop").symlink_to(source)
    write_encrypted_pdf(source / "locked.pdf")

    assert embed() == (7, 0, 4)
    reasons = {row["source"]: row["reason"].split()[1][:7] for row in read_csv(tmp_path / "out/rejected.csv")}
    assert reasons == {"cut.png": "corrupt", "empty.jpg": "empty", "link.png": "a", "locked.pdf": "encrypt"}
    vectors = read_vectors(tmp_path / "out")
    with Slatewise(**settings.model_dump()) as slatewise:
        from_python = slatewise.embed_file(source / "deep/stack.tif")
    np.testing.assert_allclose([vectors["deep/stack.tif", 1], vectors["deep/stack.tif", 2]], from_python, atol=1e-6)
    assert embed() == (0, 7, 4)


def test_a_file_name_that_is_not_utf8(embed, source, tmp_path):
    picture(9).save(source / os.fsdecode(b"caf\xe9.png"))
    assert embed() == (4, 0, 0)
    assert ("caf\\xe9.png", 1) in read_vectors(tmp_path / "out")


def test_only_new_content_is_embedded(embed, source, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "ROWS_PER_PART", 2)
    embed()
    (source / "0.png").rename(source / "swap")
    (source / "1.png").rename(source / "0.png")
    (source / "swap").rename(source / "renamed.png")
    picture(20).save(source / "2.png")
    write_pictures(source, [3])
    processed, skipped, _ = embed()
    assert (processed, skipped) == (2, 2)
    embed_corpus(source, tmp_path / "fresh", settings)
    assert read_vectors(tmp_path / "out") == read_vectors(tmp_path / "fresh")


def test_a_file_that_shrinks_or_breaks_leaves_no_old_pages(embed, source, tmp_path):
    picture(5).save(source / "a.tif", append_images=[picture(6)])
    embed()
    picture(7).save(source / "a.tif")
    (source / "0.png").write_text("broken")
    embed()
    assert set(read_vectors(tmp_path / "out")) == {("1.png", 1), ("2.png", 1), ("a.tif", 1)}


def test_missing_files_can_be_kept(embed, source, tmp_path):
    embed()
    (source / "0.png").unlink()
    embed(keep_missing=True)
    assert len(read_vectors(tmp_path / "out")) == 3
    embed()
    assert len(read_vectors(tmp_path / "out")) == 2


def test_an_empty_or_another_source_deletes_nothing(embed, source, tmp_path):
    embed()
    with pytest.raises(InputError, match="--keep-missing"):
        embed(write_pictures(tmp_path / "other", [8]))
    shutil.move(source, tmp_path / "moved")
    with pytest.raises(InputError, match="holds no images"):
        embed()
    assert embed(tmp_path / "moved") == (0, 3, 0)


def test_duplicates_from_two_writers_are_mended(embed, tmp_path):
    embed()
    shutil.copy(tmp_path / "out/embeddings/part-00000.parquet", tmp_path / "out/embeddings/part-00001.parquet")
    embed()
    assert len(read_vectors(tmp_path / "out")) == 3


def test_one_run_at_a_time(embed, tmp_path):
    with files.sole_writer(str(tmp_path / "out")), pytest.raises(SetupError, match="another run"):
        embed()
