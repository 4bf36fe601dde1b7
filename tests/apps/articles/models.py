"""The one page type of the Wagtail site."""

from django.http import HttpRequest, HttpResponse
from wagtail.fields import RichTextField
from wagtail.models import Page
from wagtail.rich_text import expand_db_html


class Article(Page):
    body = RichTextField(blank=True)

    def serve(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(f"{self.title}: {expand_db_html(self.body)}")
