"""The top level of `psi.yml`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, model_validator

from psi_jobs.config import limits
from psi_jobs.config.document import Document
from psi_jobs.config.fields import Mistake, WebAddress
from psi_jobs.config.mail import Email
from psi_jobs.config.model import Model
from psi_jobs.config.notify import NotifyUrls
from psi_jobs.config.schedule import ScheduleSettings
from psi_jobs.config.urls import DatabaseUrl, HistoryUrl
from psi_jobs.config.warehouse import DriverOptions, WarehouseAddress, refuse_unusable_connect_args
from psi_jobs.errors import ConfigError, UsageError
from psi_jobs.phrases import suggestion


class RuntimeSettings(ScheduleSettings):
    """What the job needs to start and to report, even when the models are misconfigured."""

    history: HistoryUrl = Field("sqlite:///history.db", description="SQLite or PostgreSQL.")
    reports: str = Field("reports", description="The folder that each night's report goes to.")
    templates: str | None = Field(None, description="A folder of templates that replace ours.")
    airflow_url: WebAddress | None = Field(None, description="Airflow, which serves the site.")
    site_url: WebAddress | None = Field(None, description="Where links lead; default, in Airflow.")
    email: Email | None = None
    notify: NotifyUrls = Field([], description="Apprise URLs: chat, tickets and webhooks.")

    _document: Document = PrivateAttr()

    @property
    def folder(self) -> Path:
        return self._document.folder

    @property
    def file(self) -> Path:
        return self.folder / self._document.path.name

    def path(self, relative: str) -> Path:
        """Resolve a configured path, which starts at the file's folder."""
        return self.folder / Path(relative).expanduser()

    def all_models(self) -> Sequence[Model]:
        return ()

    @property
    def knows_models(self) -> bool:
        """False when the file is broken, and only some of its sections could be read."""
        return bool(self.all_models())


class Project(RuntimeSettings):
    """A whole configuration: the settings, the warehouse and the models."""

    warehouse: DatabaseUrl = Field(description="A SQLAlchemy URL, or airflow:<conn_id>.")
    connect_args: DriverOptions = Field({})
    query_timeout_seconds: float = Field(1800, gt=0, description="The limit for one query.")
    catch_up_days: int = Field(
        14, ge=0, le=limits.LOOK_BACK_DAYS, description="Missed days that a night makes up."
    )
    recount_days: int = Field(
        7, ge=0, le=limits.LOOK_BACK_DAYS, description="Recent days checked for late rows."
    )
    models: list[Model] = Field(min_length=1, max_length=limits.MODELS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_unusable_connect_args(self.warehouse, self.connect_args)
        seen: set[str] = set()
        only_models_notify = not (self.email or self.notify) and any(m.notify for m in self.models)
        for position, model in enumerate(self.models):
            if model.name in seen:
                message = f"another model is already called {model.name!r}."
                raise Mistake(message, "models", position, "name")
            seen.add(model.name)
            if self.email and not (self.email.to or model.email.to):
                raise Mistake(f"nobody would read about {model.name!r}. Add `to`.", "email")
            if only_models_notify and not model.notify:
                message = f"nobody would hear of {model.name!r}. Add `notify` here or at the top."
                raise Mistake(message, "models", position)
            if not self.email and (model.email.to or model.email.critical_to):
                message = "needs a top-level `email` with `from` and `smtp`."
                raise Mistake(message, "models", position, "email")
        return self

    def all_models(self) -> Sequence[Model]:
        return self.models

    def warehouse_of(self, model: Model) -> WarehouseAddress:
        return model.own_warehouse or WarehouseAddress(self.warehouse, self.connect_args)

    def model(self, name: str) -> Model:
        known = {model.name: model for model in self.models}
        if name not in known:
            raise UsageError(f"There is no model {name!r}. {suggestion(name, known)}")
        return known[name]

    def select(self, names: Sequence[str] | None) -> list[Model]:
        """Return the models with these names, or all of them if none is named."""
        return [self.model(name) for name in dict.fromkeys(names)] if names else self.models

    def mistake(self, model: Model, key: Sequence[str | int], message: str) -> ConfigError:
        """Word a mistake that only the warehouse shows, with its line in the file."""
        position = [known.name for known in self.models].index(model.name)
        return ConfigError(self._document.describe(("models", position, *key), message))
