"""Settings. Each is an argument of `Settings` or an environment variable such as `SLATEWISE_HOME`."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote

from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from slatewise.hardware import Device, Hardware, Precision, Runtime, choose_hardware, has_gpu

PRETRAINED = "pretrained"  # In place of a bundle: the towers alone.


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SLATEWISE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Path("~/.slatewise")
    storage: str | None = None
    database_url: str | None = Field(default=None, repr=False)
    tenant: str = Field(default="default", min_length=1, max_length=200)
    ray_address: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str = "utf-8-sig"

    device: Device | None = None
    runtime: Runtime | None = None
    precision: Precision | None = None

    image_model: str = "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    sentence_model: str = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    entailment_model: str = "cross-encoder/nli-deberta-v3-small@fa2804872c3b4bd748f38c0185cc85775361e735"
    grading_model: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
    decoder_model: str = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
    detector_model: str = "google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72"
    handwriting_model: str = "microsoft/trocr-base-handwritten@eaacaf452b06415df8f10bb6fad3a4c11e609406"
    embedding_bundle: str | None = None
    diagnosis_bundle: str | None = None
    feedback_bundle: str | None = None
    learner_bundle: str | None = None
    ability_matrix: str | None = None

    max_file_mb: PositiveInt = 1024
    max_megapixels: PositiveInt = 150
    max_pages: PositiveInt = 5000
    decode_seconds: PositiveFloat = 60

    max_body_mb: PositiveInt = 32
    max_batch: PositiveInt = 128
    max_queue: PositiveInt = 48
    requests_per_minute: PositiveInt = 60_000
    request_seconds: PositiveFloat = 60
    min_replicas: PositiveInt = 1
    max_replicas: PositiveInt | None = None
    scale_up_seconds: PositiveFloat = 10
    scale_down_seconds: PositiveFloat = 120

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("storage", "ability_matrix")
    @classmethod
    def _absolute_if_local(cls, uri: str | None) -> str | None:
        return uri and (uri.rstrip("/") if uri.startswith("s3://") else str(Path(uri).expanduser().absolute()))

    @field_validator(
        "image_model",
        "sentence_model",
        "entailment_model",
        "grading_model",
        "decoder_model",
        "detector_model",
        "handwriting_model",
    )
    @classmethod
    def _absolute_if_folder(cls, source: str) -> str:
        return str(Path(source).absolute()) if Path(source).is_dir() else source

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError as error:
            raise ValueError(str(error)) from None
        return encoding

    @property
    def compiled_folder(self) -> Path:
        return self.home / "compiled"

    @property
    def tiny_folder(self) -> Path:
        return self.home / "tiny"

    def tenant_folder(self, *names: str) -> str:
        """Where this tenant's bundles, cached features and training runs are kept."""
        root = self.storage or str(self.home)
        return "/".join([root, "tenants", quote(self.tenant, safe="").replace(".", "%2E"), *names])

    @property
    def store_url(self) -> str:
        return self.database_url or _sqlite_url(self.home / "store.db")

    def with_store_at(self, path: Path) -> Self:
        return self.model_copy(update={"database_url": _sqlite_url(path)})

    def local_device(self) -> Device:
        return self.device or ("cuda" if has_gpu() else "cpu")

    def hardware(self, device: Device, threads: int) -> Hardware:
        return choose_hardware(device, threads, self.runtime, self.precision)


def _sqlite_url(path: Path) -> str:
    return f"sqlite:///{quote(str(path.absolute()))}"
