//! A verified delivery as it is stored, and what a hook reads in it. It is read again each time it
//! is tried, so that mending the hook mends the delivery.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use stateward_base::{Hash, short_hash};
use stateward_rules::{
    Json,
    json::Tree,
    name::{self, quote},
};

use super::{
    body::{self, Decoded},
    settings::{GITHUB_EVENT, Hook},
    values::{Kind, Values, header_pairs, select},
};
use crate::{
    signature::{MESSAGE_ID, Scheme, Verified},
    template::Placeholder,
    urlencoded,
};

const MOST_ITEMS: usize = 10_000;
/// How many headers, and how many parameters, are stored although the hook does not read them.
const MOST_UNREAD: usize = 32;
/// A header or a parameter with one of these in its name is stored only if the hook reads it.
const CREDENTIALS: [&str; 9] = [
    "auth", "cookie", "hmac", "jwt", "key", "pass", "secret", "sig", "token",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    body: Body,
    headers: Values,
    query: Values,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    Json(Json),
    Form(Json),
    /// One item of the list that `each` points at.
    Item(Json),
    Undecoded {
        base64: String,
        content_type: Option<String>,
    },
}

/// What a hook makes of a request. Each error says why that part cannot be had.
pub struct Reading {
    pub data: Result<Json, String>,
    pub key: Result<String, String>,
    pub id: Result<String, String>,
    pub event_type: Result<String, String>,
    /// The id of the effect that it proves applied.
    pub settles: Option<String>,
    /// The same for an event that is sent again, even if its volatile members have changed.
    pub content: Hash,
    /// It is the `ping` with which GitHub tests a hook, and the hook's `type` does not say so.
    pub is_ping: bool,
}

impl Request {
    pub fn new(
        hook: &Hook,
        verified: &Verified,
        headers: &HeaderMap,
        query: &str,
        bytes: &[u8],
        depth: usize,
    ) -> Self {
        let content_type = headers.get("content-type");
        let content_type = content_type.and_then(|declared| declared.to_str().ok());
        let body = match body::decode(bytes, content_type, depth) {
            Ok(decoded) => decoded.into(),
            Err(_) => Body::Undecoded {
                base64: BASE64_STANDARD.encode(bytes),
                content_type: content_type.map(str::to_owned),
            },
        };
        let pairs = header_pairs(headers);
        let mut headers = select(hook, Placeholder::Header, pairs, MOST_UNREAD, &CREDENTIALS);
        if let Some(id) = &verified.message_id {
            headers.extend(MESSAGE_ID.map(|name| (name.to_owned(), id.clone())));
        }
        let pairs = urlencoded::pairs(query.as_bytes());
        Self {
            body,
            headers,
            query: select(hook, Placeholder::Query, pairs, MOST_UNREAD, &CREDENTIALS),
        }
    }

    /// The body as JSON, unless it could not be decoded.
    pub fn json(&self) -> Option<&Json> {
        match &self.body {
            Body::Json(json) | Body::Form(json) | Body::Item(json) => Some(json),
            Body::Undecoded { .. } => None,
        }
    }

    pub fn is_form(&self) -> bool {
        matches!(self.body, Body::Form(_))
    }

    /// One request for each item, if the hook has `each` and this is not an item already.
    pub fn items(&self, hook: &Hook, depth: usize) -> Result<Option<Vec<Self>>, String> {
        let is_whole = !matches!(self.body, Body::Item(_));
        let Some(pointer) = hook.each.as_ref().filter(|_| is_whole) else {
            return Ok(None);
        };
        let tree = self.body.data(hook, depth)?.tree();
        let Some(Tree::Array(items)) = tree.at(pointer) else {
            return Err(match pointer.as_str() {
                "" => "the body is not a list, which an empty `each` says it is".into(),
                _ => format!(
                    "the body has no list at {}, which `each` names",
                    quote(pointer)
                ),
            });
        };
        if items.len() > MOST_ITEMS {
            let count = items.len();
            return Err(format!(
                "the delivery has {count} items; the limit is {MOST_ITEMS}"
            ));
        }
        let only_read = |values: &Values, kind: Kind| {
            let mut values = values.clone();
            values.retain(|name, _| hook.reads(&kind(name.clone())));
            values
        };
        let headers = only_read(&self.headers, Placeholder::Header);
        let query = only_read(&self.query, Placeholder::Query);
        let request = |item: &Tree| Self {
            body: Body::Item(item.json()),
            headers: headers.clone(),
            query: query.clone(),
        };
        Ok(Some(items.iter().map(request).collect()))
    }

    pub fn read(&self, hook: &Hook, depth: usize) -> Reading {
        let data = self.body.data(hook, depth);
        let tree = data.as_ref().map(Json::tree);
        let fill = |placeholder: &Placeholder| {
            let value = match (placeholder, &tree) {
                (Placeholder::Body(_), Err(undecoded)) => return Err(undecoded.to_string()),
                (Placeholder::Body(pointer), Ok(tree)) => tree.at(pointer).and_then(Tree::scalar),
                (outside, _) => self.outside_body(outside),
            };
            value.map(str::to_owned).ok_or_else(|| missing(placeholder))
        };
        let key = hook.key.render(fill);
        let key = key.and_then(|key| name::check_instance_key(&key).map(|()| key));
        let id = hook.id.render(fill);
        let event_type = hook.event_type.render(fill);
        let settles = hook.settles.as_ref().and_then(|settles| {
            let notice_type = settles.notice_type.as_ref().unwrap_or(&hook.event_type);
            let proves = settles.types.contains(&notice_type.render(fill).ok()?);
            settles.effect.render(fill).ok().filter(|_| proves)
        });
        let volatile = hook.volatile.as_deref().unwrap_or_default();
        let stable = tree.ok().map(|tree| without(tree, volatile));
        let is_ping = hook.verify.scheme == Scheme::Github
            && self.outside_body(&GITHUB_EVENT) == Some("ping")
            && (event_type.is_err()
                || !hook
                    .event_type
                    .placeholders()
                    .any(|read| *read == *GITHUB_EVENT));
        Reading {
            content: short_hash(&[
                id.as_deref().unwrap_or_default(),
                event_type.as_deref().unwrap_or_default(),
                stable.as_deref().unwrap_or_default(),
            ]),
            is_ping,
            data,
            key,
            id,
            event_type,
            settles,
        }
    }

    /// Drops the headers and parameters that `is_kept` refuses.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&Placeholder, &str) -> bool) {
        let Self { headers, query, .. } = self;
        headers.retain(|name, value| is_kept(&Placeholder::Header(name.clone()), value));
        query.retain(|name, value| is_kept(&Placeholder::Query(name.clone()), value));
    }

    pub(super) fn add_values_of(&mut self, other: Self) {
        self.headers.extend(other.headers);
        self.query.extend(other.query);
    }

    pub(super) fn outside_body(&self, placeholder: &Placeholder) -> Option<&str> {
        let value = match placeholder {
            Placeholder::Header(name) => self.headers.get(name),
            Placeholder::Query(name) => self.query.get(name),
            _ => None,
        };
        value.map(String::as_str)
    }
}

impl From<Decoded> for Body {
    fn from(decoded: Decoded) -> Self {
        match decoded {
            Decoded::Json(json) => Self::Json(json),
            Decoded::Form(fields) => Self::Form(fields),
        }
    }
}

impl Body {
    fn data(&self, hook: &Hook, depth: usize) -> Result<Json, String> {
        match (self, &hook.form_json) {
            (Self::Form(fields), Some(name)) => match &fields.tree() {
                Tree::Object(members) if let Some(Tree::String(text)) = members.get(name) => {
                    body::parse(text, &format!("the field {}", quote(name)), depth)
                }
                _ => Ok(fields.clone()),
            },
            (Self::Json(json) | Self::Form(json) | Self::Item(json), _) => Ok(json.clone()),
            (
                Self::Undecoded {
                    base64,
                    content_type,
                },
                _,
            ) => {
                let bytes = BASE64_STANDARD.decode(base64);
                let bytes = bytes.map_err(|error| error.to_string())?;
                Self::from(body::decode(&bytes, content_type.as_deref(), depth)?).data(hook, depth)
            }
        }
    }
}

fn missing(placeholder: &Placeholder) -> String {
    let needed = match placeholder {
        Placeholder::Body(_) => "a string, a number or a boolean".into(),
        _ => format!("UTF-8 text of up to {} bytes", name::KEY_BYTES),
    };
    let placeholder = quote(&placeholder.to_string());
    format!("the delivery has no value for {placeholder}, which must be {needed}")
}

/// The document in one spelling, with nulls at `pointers`.
fn without(mut tree: Tree, pointers: &[String]) -> String {
    for pointer in pointers {
        // Where something else is in the way, there is no such member to leave out.
        tree.set(pointer, Tree::Null).ok();
    }
    tree.canonical()
}
