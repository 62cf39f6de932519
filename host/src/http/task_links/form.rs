//! What a person has submitted.

use std::collections::BTreeMap;

use crate::{Error, Result, Time};

#[derive(Default)]
pub struct Form(BTreeMap<String, String>);

impl Form {
    /// A browser sends each of a text area's line ends as CR LF.
    pub fn parse(body: &[u8]) -> Self {
        let fields = form_urlencoded::parse(body);
        let fields = fields.map(|(name, value)| (name.into_owned(), value.replace("\r\n", "\n")));
        Self(fields.collect())
    }

    /// Without the space around it, and empty if it is missing.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    /// `None` if it was left blank.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// The local time in `at`, at the offset in `offset`.
    pub fn time(&self) -> Result<Option<Time>> {
        let offset = self.given("offset").unwrap_or("Z");
        let time = self.given("at").map(|at| format!("{at}{offset}").parse());
        let advice = "that is not a time; give a day and a time, like 2027-03-01T09:00";
        time.transpose().map_err(|_| Error::invalid(advice))
    }
}
