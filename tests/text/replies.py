"""What a model would answer, for the tests of the model extractor."""

import json


def fact(quote, object, relation="lives_in", subject="Sam", stance="holds", when=""):
    return {"quote": quote, "subject": subject, "relation": relation, "object": object, "stance": stance, "when": when}


def answer(*facts, outdated=()):
    return json.dumps({"facts": facts, "outdated": outdated})


def data_of(prompt):
    return json.loads(prompt.split("The input:\n")[1].split("\n")[0])
