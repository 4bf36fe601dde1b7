"""Wagtail: a new page with revisions and a link to it, while production has added a sibling."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.test import Client

from django_site import install, use
from hosts import Entities, Releases, table
from sides import Side

scratch = TemporaryDirectory()
sys.path.insert(0, scratch.name)
(Path(scratch.name) / "article_migrations").mkdir()
(Path(scratch.name) / "article_migrations/__init__.py").touch()
production = Side("production", "wagtail")
install(
    production,
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "taggit",
        "wagtail",
        "wagtail.search",
        "wagtail.users",
        "articles",
    ],
    MIGRATION_MODULES={"articles": "article_migrations"},
    ROOT_URLCONF="wagtail.urls",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    LANGUAGE_CODE="en",
)
Article, Page = apps.get_model("articles", "Article"), apps.get_model("wagtailcore", "Page")


def edit_set_up(entities: Entities) -> None:
    """The recipe's calls, as edits of syncunit.toml."""
    pages = entities["wagtailcore_page"]
    pages["after_apply"] = "count_subpages"
    table(pages, "wagtailcore_page")["fill"] = {"path": "free_page_path(url_path)"}


def link(slug: str) -> str:
    return f'<a id="{Page.objects.get(slug=slug).id}" linktype="page">more</a>'


def publish(page: Any, body: str) -> None:
    page.body = body
    page.save_revision().publish()


def add(slug: str, body: str = "", parent: str = "home") -> None:
    publish(Page.objects.get(slug=parent).add_child(instance=Article(title=slug.title(), slug=slug)), body)


def site() -> list[str]:
    """What each page answers, once the application has checked its tree and the page's revisions."""
    assert not any(Page.find_problems())
    for page in Article.objects.all():
        assert {(it.as_object().pk, it.content["pk"], it.content["slug"]) for it in page.revisions.all()} == {
            (page.pk, page.pk, page.slug)
        }
        assert page.live_revision.as_object().body == page.body
    answers = [Client().get(page.url) for page in Article.objects.order_by("slug")]
    assert {answer.status_code for answer in answers} == {200}
    return [answer.content.decode() for answer in answers]


add("about")
add("news", link("about"))

staging = production.clone()
releases = Releases(production, staging)
releases.follow_recipe(most_calls=10, edit=edit_set_up, tables=["wagtailcore_page", "wagtailcore_revision"])

add("outage", link("news"))
before = site()

use(staging)
add("launch", "A draft")
publish(Article.objects.get(slug="launch"), link("about"))
add("details", link("launch"), parent="launch")
publish(Article.objects.get(slug="news"), link("launch"))

use(production)
units = releases.units()
assert [unit[1:3] for unit in units if unit[0] == "wagtailcore_page"] == [
    ("Details", "insert"),
    ("Launch", "insert"),
    ("News", "update"),
], units
released = [
    "About: ",
    'Details: <a href="/launch/">more</a>',
    'Launch: <a href="/about/">more</a>',
    'News: <a href="/launch/">more</a>',
    'Outage: <a href="/news/">more</a>',
]
apply = releases.release()
assert site() == released, site()
assert Article.objects.get(slug="launch").revisions.count() == 2

releases.undo(apply)
assert site() == before
assert Client().get("/launch/").status_code == 404
assert releases.units() == units

releases.release()
add("team")
assert site() == [*released, "Team: "]
print("Wagtail: released, undone and released again")
