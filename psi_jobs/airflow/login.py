"""Who is visiting the review site, by Airflow's login. Airflow guards no route of a plugin."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlencode

from airflow.api_fastapi.app import API_ROOT_PATH
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user, requires_access_dag
from fastapi import Depends, HTTPException, Request

from psi_jobs.site.access import Visitor

TO_READ = requires_access_dag("GET", None, "psi_nightly")
TO_WRITE = requires_access_dag("POST", DagAccessEntity.RUN, "psi_acknowledge")


async def _logged_in_user(request: Request) -> BaseUser:
    bearer = await bearer_scheme(request)
    try:
        user = await get_user(request, None, bearer)
    except HTTPException:
        if bearer:  # a program, which could take the login page for its answer
            raise
        raise _ask_to_log_in(request) from None
    if getattr(user, "is_anonymous", False):  # FAB's public role
        raise _ask_to_log_in(request)
    return user


def airflow_visitor(
    request: Request, user: Annotated[BaseUser, Depends(_logged_in_user)]
) -> Visitor:
    def may(check: Callable[[Request, Any], None]) -> bool:
        try:
            check(request, user)
        except HTTPException:
            return False
        return True

    if not may(TO_READ):
        raise HTTPException(403, "To see these pages, you need the right to read psi_nightly.")
    # Two people may have the same `get_name`, which under FAB is a first and a last name.
    login = getattr(user, "username", None) or user.get_id()
    return Visitor(login, may(TO_WRITE), "You need the right to trigger psi_acknowledge.")


def _ask_to_log_in(request: Request) -> HTTPException:
    if request.method not in ("GET", "HEAD"):  # a redirect would drop the form
        return HTTPException(
            401,
            "Nothing was recorded, because your login has expired. Keep this tab open, and log in "
            "to Airflow in another. Then reload this page, which sends what you typed again.",
        )
    page = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    login = f"{API_ROOT_PATH}api/v2/auth/login?{urlencode({'next': page})}"
    return HTTPException(303, "Log in to Airflow first.", {"Location": login})
