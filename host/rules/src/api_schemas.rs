//! The JSON Schemas of values that have a written form of their own, for the API's description.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{
    FactKind, Json, Span, Time,
    schedule::{Missed, Overlap},
};

macro_rules! api_schemas {
    ($($type:ident = $schema:tt;)+) => {$(
        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+};
}

api_schemas! {
    Json = {};
    Time = {"type": "string", "format": "date-time"};
    Span = {"type": "string", "examples": ["250ms", "10s", "5m", "1h", "7d"]};
    Missed = {"type": "string", "enum": Missed::ALL};
    Overlap = {"type": "string", "enum": Overlap::ALL};
    FactKind = {"type": "string", "enum": FactKind::ALL};
}
