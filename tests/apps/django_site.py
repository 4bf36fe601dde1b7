"""Runs a Django application on one side at a time."""

import importlib
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from sides import Side


def install(production: Side, **more: Any) -> None:
    database = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": production.name,
        "USER": production.name,
        "PORT": production.port,
    }
    settings.configure(
        DATABASES={"default": database},
        CACHES={"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}},
        SECRET_KEY="test",
        ALLOWED_HOSTS=["*"],
        STATIC_URL="/static/",
        **more,
    )
    django.setup()
    for label in more.get("MIGRATION_MODULES", {}):
        call_command("makemigrations", label, verbosity=0, skip_checks=True)
    importlib.invalidate_caches()
    call_command("migrate", verbosity=0, skip_checks=True)


def use(side: Side) -> None:
    connection.close()
    connection.settings_dict["PORT"] = side.port
