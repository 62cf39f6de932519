//! A source that is a conversation: fetched as an HTTP source is, and given as what each message
//! added to it.
//!
//! The record is evidence, so it depends on nothing but the answer. All work is linear in the
//! answer's size.

mod alternatives;
mod encoding;
mod gmail;
mod graph;
mod header;
mod html;
mod list;
mod members;
mod message;
mod mime;
mod pages;
mod quotes;
mod reply;

use std::sync::Arc;

use async_trait::async_trait;
pub use header::message_id;
use serde::Serialize;
use stateward_rules::{Fact, Json, RateLimits, Reason, Span, json::Tree};

use self::{
    list::{check_count, listed, run_by_size},
    message::Message,
    pages::Fetched,
    quotes::History,
    reply::Reply,
};
use super::{ReadContext, SourceDriver, http::HttpSource};
use crate::destinations::Destinations;

pub struct ThreadSource(pub Arc<HttpSource>);

#[derive(Serialize)]
struct Thread {
    subject: Option<String>,
    messages: Vec<Message>,
    reply: Reply,
}

#[async_trait]
impl SourceDriver for ThreadSource {
    fn destinations(&self) -> Destinations {
        self.0.destinations()
    }

    fn limits(&self) -> Option<&RateLimits> {
        self.0.limits()
    }

    fn timeout(&self) -> Span {
        self.0.timeout
    }

    async fn read(&self, context: ReadContext<'_>) -> Result<Fact, Reason> {
        let Some(Fetched {
            thread,
            bytes,
            scrubbers,
        }) = pages::fetch(&self.0, context).await?
        else {
            return Ok(Fact::default());
        };
        let http = self.0.clone();
        let read = move || {
            let version = http.version(&thread)?;
            let record = Json::of(&Thread::read(&thread)?);
            // Secrets are scrubbed last: decoding may bring one to light, and a mask would break
            // base64.
            Ok(Fact {
                record: Some(
                    scrubbers
                        .iter()
                        .fold(record, |record, scrubber| scrubber.json(record))
                        .tree(),
                ),
                version: version.map(|version| scrubbers[0].text(&version)),
            })
        };
        run_by_size(bytes, read).await
    }
}

impl Thread {
    fn read(given: &Tree) -> Result<Self, String> {
        let listed = listed(given)?;
        check_count(listed)?;
        let mut messages = Vec::new();
        for (number, message) in (1..).zip(listed) {
            let message = Message::read(message)
                .map_err(|why| format!("message {number} of the thread cannot be read: {why}"))?;
            messages.extend(message);
        }
        let mut messages = in_time_order(messages);
        let subject = (members::filled(given, "/subject").and_then(header::tidy))
            .or_else(|| messages.iter().find_map(|message| message.subject.clone()));
        if let Some(first) = messages.first_mut().filter(|first| first.subject.is_none()) {
            first.subject.clone_from(&subject);
        }
        let mut history = History::default();
        for message in &mut messages {
            message.strip(&mut history);
        }
        Ok(Self {
            reply: Reply::to(&messages, subject.as_deref().unwrap_or_default()),
            subject,
            messages,
        })
    }
}

/// A message without a time stays behind the one that it followed, as do those of the same time.
fn in_time_order(mut messages: Vec<Message>) -> Vec<Message> {
    let times = Vec::from_iter(messages.iter().filter_map(|message| message.at));
    if times.first() > times.last() && times.is_sorted_by(|a, b| a >= b) {
        messages.reverse();
    }
    let mut latest = None;
    let mut placed = Vec::from_iter(messages.into_iter().map(|message| {
        latest = message.at.or(latest);
        (latest, message)
    }));
    placed.sort_by_key(|(at, _)| *at);
    placed.into_iter().map(|(_, message)| message).collect()
}

#[cfg(test)]
mod tests;
