//! Entity tags in HTTP: the headers of a conditional request, and replies that carry a tag.

use std::borrow::Cow;

use axum::{
    http::{
        HeaderMap, HeaderName, HeaderValue,
        header::{ETAG, IF_MATCH, IF_NONE_MATCH},
    },
    response::Response,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    query::Parameter,
    reply::{Done, Reply},
};
use crate::{Page, Tagged, api::Precondition};

pub const CONDITIONS: [Parameter; 2] = [
    Parameter::text(
        "If-Match",
        "Only if the resource still has this `ETag`, or one of a list. With `*`, only if it exists.",
    ),
    Parameter::text(
        "If-None-Match",
        "With `*`, only if the resource does not exist. With tags, only if it has none of them.",
    ),
];

pub fn precondition(headers: &HeaderMap) -> Precondition {
    let list = |name: HeaderName| {
        let lines = headers.get_all(name).into_iter();
        let lines = Vec::from_iter(lines.map(|line| String::from_utf8_lossy(line.as_bytes())));
        (!lines.is_empty()).then(|| lines.join(","))
    };
    Precondition::new(list(IF_MATCH).as_deref(), list(IF_NONE_MATCH).as_deref())
}

/// A reply with an `ETag`. The handler of a write that returns it must check the precondition.
pub struct WithTag<R> {
    reply: R,
    tag: Option<String>,
}

impl<R> WithTag<R> {
    pub fn new(reply: R, tag: impl Into<Option<String>>) -> Self {
        let tag = tag.into();
        Self { reply, tag }
    }
}

impl<View: Tagged> WithTag<View> {
    pub fn of(view: View) -> Self {
        Self::unless(false, view)
    }

    /// A view of what is not stored, such as a dry run's, has no tag.
    pub fn unless(is_unstored: bool, view: View) -> Self {
        let tag = (!is_unstored).then(|| view.etag());
        Self::new(view, tag)
    }
}

impl<R: Reply> Reply for WithTag<R> {
    const IS_CONDITIONAL: bool = true;

    fn respond(self) -> Response {
        let mut response = self.reply.respond();
        let tag = self.tag.and_then(|tag| HeaderValue::try_from(tag).ok());
        response.headers_mut().extend(tag.map(|tag| (ETAG, tag)));
        response
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let mut responses = R::describe(schemas);
        for (_, response) in responses.as_object_mut().into_iter().flatten() {
            response["headers"]["ETag"] = json!({
                "description": "The resource's tag, for `If-Match`. A dry run has none.",
                "schema": {"type": "string"},
            });
        }
        responses
    }
}

/// [`Done`], from a handler that checks the precondition.
pub struct Deleted;

impl Reply for Deleted {
    const IS_CONDITIONAL: bool = true;

    fn respond(self) -> Response {
        Done.respond()
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        Done::describe(schemas)
    }
}

/// An item of a list, which has no header of its own for its tag.
#[derive(Serialize)]
pub struct Listed<View> {
    #[serde(flatten)]
    view: View,
    etag: String,
}

pub fn listed<View: Tagged>(page: Page<View>) -> Page<Listed<View>> {
    page.map(|view| Listed {
        etag: view.etag(),
        view,
    })
}

impl<View: JsonSchema> JsonSchema for Listed<View> {
    fn schema_name() -> Cow<'static, str> {
        format!("Listed{}", View::schema_name()).into()
    }

    fn json_schema(schemas: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "allOf": [schemas.subschema_for::<View>()],
            "type": "object",
            "properties": {"etag": {"description": "Its tag, for `If-Match`.", "type": "string"}},
            "required": ["etag"],
        })
    }
}
