import io
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pyarrow.parquet as pq
import pytest

from slatewise import SetupError, Slatewise
from slatewise.demo.scans import printed_page
from slatewise.pipelines.data import run_on_ray
from slatewise.pipelines.train import train_on_ray
from slatewise.storage import files
from slatewise.workflows.embed import embed_corpus
from slatewise.workflows.night import run_night
from slatewise.workflows.training.train import Training
from tests.support.files import ANSWERS, picture, read_output, read_vectors, write_drop, write_examples, write_pictures
from tests.support.servers import free_ports

pytestmark = pytest.mark.integration


def upload(folder, uri):
    for file in files.list_files(str(folder)):
        files.write_bytes(files.join(uri, file.name), files.read_bytes(file.uri))
    return uri


def test_a_night_on_s3_equals_one_on_disk(s3, settings, tmp_path):
    drop = write_drop(
        tmp_path / "drop", answers=[[*ANSWERS[0], "image"], *ANSWERS[1:], ["9", "Q1", "", "a scan+1.pdf"]]
    )
    printed_page("It melts.", Random(0)).save(drop / "a scan+1.pdf")
    run_night(drop, tmp_path / "out", settings)
    elsewhere = settings.with_store_at(tmp_path / "other.db")
    assert run_night(upload(drop, f"{s3}/drop"), f"{s3}/out/", elsewhere, runner=run_on_ray).processed == 5
    for name, data in read_output(tmp_path / "out").items():
        assert files.read_bytes(f"{s3}/out/{name}") == data


def test_embedding_on_s3_equals_embedding_on_disk(s3, settings, tmp_path):
    source = write_pictures(tmp_path / "source", range(3), "jpg")
    picture(5).save(source / "stack.tif", append_images=[picture(6)])
    (source / "empty.png").touch()
    embed_corpus(source, tmp_path / "out", settings)
    first = embed_corpus(upload(source, f"{s3}/in"), f"{s3}/out", settings)
    files.delete(f"{s3}/in/0.jpg")
    second = embed_corpus(f"{s3}/in", f"{s3}/out", settings)
    assert (first.processed, first.rejected, second.processed, second.skipped, second.removed) == (5, 1, 0, 4, 1)
    rows = pq.read_table(io.BytesIO(files.read_bytes(f"{s3}/out/embeddings/part-00000.parquet"))).to_pylist()
    assert [row["embedding"] for row in rows] == list(read_vectors(tmp_path / "out").values())[1:]


@pytest.mark.slow
def test_training_promotion_and_search_on_s3(s3, settings, tmp_path):
    data, settings = (
        upload(write_examples(tmp_path / "data"), f"{s3}/data"),
        settings.model_copy(update={"storage": s3}),
    )
    trained = Training("embedding", data, settings, "tiny", ["loop.learning_rate=0.01"], run_on_ray).run(train_on_ray)
    assert trained.bundle.uri.startswith(s3)
    with Slatewise(**settings.model_dump()) as slatewise:
        slatewise.promote(trained.bundle_id)
        assert slatewise.embed(data, f"{s3}/corpus").model_version == trained.bundle_id
        assert slatewise.search(f"{s3}/corpus", image=f"{data}/4.png")[0].path == "4.png"
        assert len(slatewise.search(f"{s3}/corpus", "red", student={"red": 0.1})) == 10


def test_a_listing_of_over_a_thousand_is_whole(s3):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: files.write_bytes(f"{s3}/{n}", b"x"), range(1010)))
    assert len(files.list_files(s3)) == 1010


def test_an_outage_is_not_taken_for_an_empty_folder(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(SetupError, match="S3 failed"):
        files.list_files(s3)
