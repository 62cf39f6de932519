"""Has Schemathesis try every operation of a host's OpenAPI document, with valid input and with invalid.

Arguments: the document's URL, the root token, and as JSON the id of something in each collection that has ids.
Two requests in three name things that exist, so that answers other than 404 are checked too.
"""

import collections
import itertools
import json
import os
import sys
import tempfile

import hypothesis
import requests
import schemathesis
from hypothesis.configuration import set_hypothesis_home_dir
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

URL, TOKEN, IDS = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))
NAMES = {"tenant": "acme", "workflow": "flow", "key": "1", "name": "thing"}
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def real_names(operation: schemathesis.APIOperation) -> dict[str, str]:
    collection = operation.path.partition("/{id}")[0].rpartition("/")[2]
    names = NAMES | {"id": IDS.get(collection)}
    return {name: value for name, value in names.items() if f"{{{name}}}" in operation.path}


def fuzz(
    operation: schemathesis.APIOperation,
    mode: schemathesis.GenerationMode,
    session: requests.Session,
    statuses: collections.Counter[int],
) -> None:
    turns = itertools.cycle([True, True, False])

    @hypothesis.settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(generation_mode=mode))
    def attempt(case: schemathesis.Case) -> None:
        # The stream of an instance that exists would never end.
        if next(turns) and not operation.path.endswith("/stream"):
            case.path_parameters.update(real_names(operation))
        response = case.call(
            base_url=URL.rpartition("/")[0], session=session, headers={"Authorization": f"Bearer {TOKEN}"}
        )
        statuses[response.status_code] += 1
        case.validate_response(response, checks=CHECKS)

    attempt()


def main() -> None:
    session, statuses = requests.Session(), collections.Counter()
    session.trust_env = False
    schema = schemathesis.openapi.from_dict(session.get(URL).json())
    schema.validate()
    # What reads goes first and what deletes last, the innermost before what holds it.
    turn = {"get": 0, "post": 1, "put": 2, "delete": 3}
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: (turn[operation.method.lower()], -len(operation.path))):
        fuzz(operation, schemathesis.GenerationMode.POSITIVE, session, statuses)
        if len(operation.query) or len(operation.body):
            fuzz(operation, schemathesis.GenerationMode.NEGATIVE, session, statuses)
    print(f"{len(operations)} operations, {statuses.total()} requests: {sorted(statuses.items())}")
    assert statuses[200] + statuses[204] >= len(operations), "too few requests reached anything"


with tempfile.TemporaryDirectory() as home:
    set_hypothesis_home_dir(home)
    os.chdir(home)
    main()
