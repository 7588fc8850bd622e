"""The addresses of the review site's pages, for the site itself and for messages."""

from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

if TYPE_CHECKING:  # every Airflow process imports this file, through the plugin
    from psi_jobs.config.project import RuntimeSettings
    from psi_jobs.domain.problems import AlertKey

AIRFLOW_PREFIX = "/psi"  # where the plugin mounts the site


class Links(NamedTuple):
    """Names go in the query, as a name may hold a slash, or be two dots."""

    base: str

    def to(self, path: str = "", **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{self.base}/{path}{'?' if given else ''}{urlencode(given)}"

    def home(self) -> str:
        return self.to()

    def model(self, name: str, **query: object) -> str:
        return self.to("model", model=name, **query)

    def feature(self, model: str, feature: str, **query: object) -> str:
        return self.to("feature", model=model, feature=feature, **query)

    def about(self, model: str, key: AlertKey) -> str:
        """Return the page for something that raised no alert."""
        if not key.feature:
            return self.model(model)
        return self.feature(model, key.feature, segment=key.segment)

    def alert(self, number: int) -> str:
        return self.to(f"alerts/{number}")

    def pack(self, number: int) -> str:
        return self.to(f"packs/{number}")


def links_for_readers(settings: RuntimeSettings) -> Links | None:
    """Return the links that a message may carry, if the site's address is known."""
    if settings.site_url:
        return Links(settings.site_url)
    return Links(f"{settings.airflow_url}{AIRFLOW_PREFIX}") if settings.airflow_url else None
