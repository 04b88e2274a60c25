"""Valid replies to annotation and taxonomy requests, for a StubServer's `responder`."""

import json
import random
import re

from support.stub_server import build_completion, get_prompt

DRAFT = {
    "task": "Telling the story of a boy and a stray dog.",
    "clusters": [
        {
            "name": name,
            "description": description,
            "topics": [{"name": topic, "description": description}],
        }
        for name, topic, description in [
            ("street", "finds_dog", "A boy finds a dog in the street."),
            ("home", "hides_dog", "He hides the dog in his wardrobe."),
        ]
    ],
}


def get_sentences(request):
    return re.findall(r"^\d+\. (.*)$", get_prompt(request), re.MULTILINE)


def draw_annotations(request):
    """Return random values that match the request's schema, seeded by each sentence's text."""
    root = request["response_format"]["json_schema"]["schema"]

    def draw_value(schema, generator):
        if "$ref" in schema:
            return draw_value(root["$defs"][schema["$ref"].rpartition("/")[2]], generator)
        if "anyOf" in schema:
            return draw_value(generator.choice(schema["anyOf"]), generator)
        if "properties" in schema:
            return {
                name: draw_value(field, generator) for name, field in schema["properties"].items()
            }
        return generator.choice(schema.get("enum", [None]))

    sentences = zip(root["properties"].items(), get_sentences(request), strict=True)
    return {number: draw_value(schema, random.Random(text)) for (number, schema), text in sentences}


def answer_structured_request(request):
    """Return a response, or None for a request without a schema, such as a rewrite."""
    if "response_format" not in request:
        return None
    is_taxonomy = "clusters" in request["response_format"]["json_schema"]["schema"]["properties"]
    reply = DRAFT if is_taxonomy else draw_annotations(request)
    return 200, build_completion(json.dumps(reply)), {}
