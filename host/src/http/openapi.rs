//! The OpenAPI document, made from the operations that the router serves.

use axum::http::Method;
use schemars::{Schema, SchemaGenerator, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value, json};
use stateward_base::problem::Problem;
use stateward_rules::name::{KEY_BYTES, NAME_LENGTH};

use super::{
    etags::CONDITIONS,
    operation::{Access, Operation, either},
    query::{Parameter, Shape},
    tasks::ACTIONS,
};
use crate::PageRequest;

/// `groups` are the operations, under the tags that they are listed by.
pub fn document(groups: impl IntoIterator<Item = (&'static str, Vec<Operation>)>) -> Value {
    let settings = || {
        SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into())
    };
    let may_gain_members = RecursiveTransform(|schema: &mut Schema| {
        if schema.get("additionalProperties") == Some(&false.into()) {
            schema.remove("additionalProperties");
        }
    });
    let mut answers = settings()
        .for_serialize()
        .with_transform(may_gain_members)
        .into_generator();
    // Inline, since a type that goes both ways has another schema coming in.
    let mut bodies = settings()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let mut paths = json!({});
    let mut tags = Vec::new();
    for (tag, operations) in groups {
        tags.push(json!({"name": tag}));
        for operation in operations {
            let method = operation.method.as_str().to_lowercase();
            paths[&operation.path][method] = describe(&operation, tag, &mut bodies, &mut answers);
        }
    }
    let problem =
        json!({"application/problem+json": {"schema": answers.subschema_for::<Problem<'_>>()}});
    let problems = PROBLEMS.map(|(_, name, description)| {
        (
            name,
            json!({"description": description, "content": problem}),
        )
    });
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Stateward",
            "version": env!("CARGO_PKG_VERSION"),
            "description":
                "Statuses, reasons and codes are open sets, and answers may gain members.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        // Relative to this document, so that it holds under any prefix.
        "servers": [{"url": "."}],
        "security": [{"token": []}],
        "tags": tags,
        "paths": paths,
        "components": {
            "schemas": answers.take_definitions(true),
            "responses": Value::from_iter(problems),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn describe(
    operation: &Operation,
    tag: &str,
    bodies: &mut SchemaGenerator,
    answers: &mut SchemaGenerator,
) -> Value {
    let who = match operation.access {
        Access::Public => "Takes no token.".to_owned(),
        Access::Known => "Takes any token.".to_owned(),
        Access::Operator => "Takes the root token.".to_owned(),
        Access::Roles(roles) => format!("Takes the role {}.", either(roles)),
    };
    let in_path = operation
        .path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let conditions = CONDITIONS.iter().filter(|_| operation.is_conditional);
    let parameters = in_path
        .map(path_parameter)
        .chain(operation.query.iter().map(query_parameter))
        .chain(operation.header.iter().map(header_parameter))
        .chain(conditions.map(header_parameter));
    let body = (operation.describe_body)(bodies);
    let mut responses = (operation.describe_answers)(answers);
    for (status, name, _) in PROBLEMS
        .iter()
        .filter(|(status, ..)| may_answer(operation, body.is_some(), *status))
    {
        responses[status.to_string()] = json!({"$ref": format!("#/components/responses/{name}")});
    }
    let (initial, rest) = operation.id.split_at(1);
    let mut described = Map::from_iter([
        ("operationId".to_owned(), json!(operation.id)),
        (
            "summary".to_owned(),
            json!(initial.to_uppercase() + &rest.replace('_', " ")),
        ),
        (
            "description".to_owned(),
            json!(format!("{} {who}", operation.about).trim_start()),
        ),
        ("tags".to_owned(), json!([tag])),
        ("parameters".to_owned(), parameters.collect()),
        ("responses".to_owned(), responses),
    ]);
    described.extend(body.map(|content| {
        (
            "requestBody".to_owned(),
            json!({"required": true, "content": content}),
        )
    }));
    described
        .extend((operation.access == Access::Public).then(|| ("security".to_owned(), json!([]))));
    described.into()
}

fn path_parameter(name: &str) -> Value {
    let schema = match name {
        "action" => json!({"type": "string", "enum": ACTIONS}),
        "key" | "id" => {
            json!({"type": "string", "minLength": 1, "maxLength": KEY_BYTES})
        }
        _ => {
            json!({"type": "string", "minLength": 1, "maxLength": NAME_LENGTH})
        }
    };
    json!({"name": name, "in": "path", "required": true, "schema": schema})
}

fn query_parameter(Parameter { name, shape, about }: &Parameter) -> Value {
    let schema = match shape {
        Shape::Text => json!({"type": "string"}),
        Shape::Boolean => json!({"type": "boolean"}),
        Shape::PageSize => {
            json!({
                "type": "integer",
                "minimum": 1,
                "maximum": PageRequest::LARGEST,
                "default": PageRequest::USUAL,
            })
        }
        Shape::OneOf(words) => json!({"type": "string", "enum": words}),
    };
    json!({"name": name, "in": "query", "description": about, "schema": schema})
}

fn header_parameter(header: &Parameter) -> Value {
    let mut described = query_parameter(header);
    described["in"] = "header".into();
    described
}

const PROBLEMS: [(u16, &str, &str); 12] = [
    (
        400,
        "Malformed",
        "The path, the query or the body cannot be read.",
    ),
    (
        401,
        "Unauthenticated",
        "There is no valid token or signature.",
    ),
    (403, "Forbidden", "The caller may not do this."),
    (
        404,
        "NotFound",
        "There is no such thing, or it is another tenant's.",
    ),
    (408, "Timeout", "The body arrived too slowly."),
    (409, "Conflict", "It does not fit what is stored now."),
    (
        412,
        "PreconditionFailed",
        "The resource is not as `If-Match` or `If-None-Match` demands. Nothing was stored.",
    ),
    (413, "TooLarge", "It is over a limit. Nothing was stored."),
    (
        422,
        "Refused",
        "It was understood, and refused. Nothing was stored.",
    ),
    (
        429,
        "Overloaded",
        "Nothing was stored. Come back after `Retry-After`.",
    ),
    (500, "Internal", "Nothing was acknowledged."),
    (
        503,
        "Unavailable",
        "Nothing was acknowledged. Send the same request again.",
    ),
];

fn may_answer(operation: &Operation, has_body: bool, status: u16) -> bool {
    let is_guarded = operation.access != Access::Public;
    let names_something = operation.path.contains('{');
    let is_stream = operation.path.ends_with("/stream");
    let may_wait = operation.query.iter().any(|it| it.name == "wait");
    match status {
        422 | 429 if is_stream || may_wait => true,
        400 | 401 => is_guarded || names_something,
        403 => is_guarded,
        404 => names_something,
        408 | 413 | 429 => has_body,
        409 => operation.method != Method::GET,
        412 => operation.is_conditional,
        422 => has_body || !operation.query.is_empty(),
        _ => true,
    }
}
