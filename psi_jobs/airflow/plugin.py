"""Put the review site in Airflow's API server, and in its menu.

Every Airflow process loads this, so the site is imported only when its first page is asked for.
"""

import asyncio
import gc
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

from psi_jobs.report.links import AIRFLOW_PREFIX

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


@cache
def _site() -> ASGIApp:
    from psi_jobs.airflow.login import airflow_visitor
    from psi_jobs.site.app import create_app

    site = create_app(None, airflow_visitor)
    # Otherwise every so often a page waits 0.3 s, while Python walks all of Airflow's objects.
    gc.collect()
    gc.freeze()
    return site


class LazySite:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site = await asyncio.to_thread(_site)  # the same server answers running tasks meanwhile
        await site(scope, receive, send)


class ReviewSitePlugin(AirflowPlugin):
    name = "psi_jobs"

    def __init__(self) -> None:
        root = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
        self.fastapi_apps = [
            {"app": LazySite(), "url_prefix": AIRFLOW_PREFIX, "name": "Model drift"}
        ]
        # Without a `url_route` it opens in a tab of its own. Airflow 3.2's frame blocks downloads.
        # It is under Browse, because before 3.4 such a link does nothing at the menu's top level.
        self.external_views = [
            {
                "name": "Model drift",
                "href": f"{root}{AIRFLOW_PREFIX}/",
                "destination": "nav",
                "category": "browse",
            }
        ]
