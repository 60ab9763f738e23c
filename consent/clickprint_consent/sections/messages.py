"""``[[messages]]``: texts that the extension offers on a schedule, and the collector shows."""

from marshmallow import fields

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import Localised, list_of
from clickprint_consent.sections.surveys import Prompt


class Message(Prompt):
    text = about(Localised(required=True), "Text", "In Markdown. It gets a page of its own.", long=True)


FIELD = about(
    list_of(fields.Nested(Message)),
    "Messages",
    "A message is a page of your own text. It is offered as a survey is.",
    effect=Effect.AT_ONCE,
    item="message",
    example=[
        {
            "name": "local-news",
            "title": {"en": "News from your area", "de": "Nachrichten aus Ihrer Gegend"},
            "text": {
                "en": "Have you read your local paper today?",
                "de": "Haben Sie heute Ihre Lokalzeitung gelesen?",
            },
            "after_days": 14,
            "arms": ["reminder"],
        }
    ],
)
