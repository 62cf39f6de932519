//! A request's query. It may hold only what its route lists: a misspelt `dry_run` must not commit.

use std::collections::BTreeMap;

use stateward_rules::name::{quote, suggest};

use super::body::malformed;
use crate::{Error, PageRequest, Result};

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub about: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Boolean,
    PageSize,
    OneOf(&'static [&'static str]),
}

impl Parameter {
    pub const fn new(name: &'static str, shape: Shape, about: &'static str) -> Self {
        Self { name, shape, about }
    }

    pub const fn text(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Shape::Text, about)
    }

    /// One that is called like `where.NAME` stands for a family. This is what `given` has in the
    /// place of `NAME`, if it is of that family.
    fn member(self, given: &str) -> Option<&str> {
        given.strip_prefix(self.name.strip_suffix("NAME")?)
    }
}

pub const LIMIT: Parameter = Parameter::new("limit", Shape::PageSize, "The most items of a page.");
pub const CURSOR: Parameter = Parameter::text("cursor", "The `next` of the page before.");
pub const ORDER: Parameter = Parameter::new(
    "order",
    Shape::OneOf(&["oldest", "newest"]),
    "Which come first.",
);
pub const PREFIX: Parameter = Parameter::text("prefix", "Only those whose key begins with this.");
pub const WHERE: Parameter = Parameter::text(
    "where.NAME",
    "Only those with this value in the index NAME. For a range of numbers or times, write \
     `where.NAME.gt`, `.gte`, `.lt` or `.lte`.",
);
pub const DRY_RUN: Parameter =
    Parameter::new("dry_run", Shape::Boolean, "Answer, and store nothing.");
pub const FORCE: Parameter = Parameter::new(
    "force",
    Shape::Boolean,
    "Even if an effect may have been applied.",
);

#[derive(Default)]
pub struct Query(BTreeMap<String, String>);

impl Query {
    pub fn parse(text: &str, known: &[Parameter]) -> Result<Self> {
        let mut query = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()).into_owned() {
            let takes = |it: &Parameter| it.name == name || it.member(&name).is_some();
            if !known.iter().any(takes) {
                let hint = suggest(&name, known.iter().map(|parameter| parameter.name));
                return Err(malformed(format!(
                    "unknown query parameter {}; {hint}",
                    quote(&name)
                )));
            } else if query.insert(name.clone(), value).is_some() {
                return Err(malformed(format!(
                    "the query parameter {} is given twice",
                    quote(&name)
                )));
            }
        }
        Ok(Self(query))
    }

    /// The same query, if it has a mail address or a telephone number whose `+` was not escaped and
    /// so was read as a space. `text` is what it was parsed from.
    pub fn with_plus_signs(&self, text: &str) -> Option<Self> {
        let escaped = text.replace('+', "%2B");
        let mut query = self.0.clone();
        for (name, value) in form_urlencoded::parse(escaped.as_bytes()).into_owned() {
            if value.contains('@') || value.starts_with('+') {
                query.entry(name).and_modify(|read| *read = value);
            }
        }
        (query != self.0).then_some(Self(query))
    }

    /// An empty value, as a form sends for a field left blank, is no value.
    pub fn text(&self, parameter: Parameter) -> Option<String> {
        self.0
            .get(parameter.name)
            .filter(|value| !value.is_empty())
            .cloned()
    }

    /// The members of a family such as [`WHERE`], with those that are empty.
    pub fn family(&self, family: Parameter) -> BTreeMap<String, String> {
        let members = self
            .0
            .iter()
            .filter_map(|(name, value)| Some((family.member(name)?.to_owned(), value.clone())));
        members.collect()
    }

    pub fn boolean(&self, parameter: Parameter) -> Result<Option<bool>> {
        match self
            .text(parameter)
            .map(|value| value.to_ascii_lowercase())
            .as_deref()
        {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::invalid(format!(
                "`{}` must be `true` or `false`",
                parameter.name
            ))),
        }
    }

    /// Off unless it is there.
    pub fn switch(&self, parameter: Parameter) -> Result<bool> {
        Ok(self
            .boolean(parameter)?
            .unwrap_or(self.0.contains_key(parameter.name)))
    }

    pub fn page(&self) -> Result<PageRequest> {
        let limit = self.text(LIMIT).map(|limit| limit.parse()).transpose();
        let limit = limit.map_err(|_| Error::invalid("`limit` must be a whole number"))?;
        let newest_first = match self.text(ORDER).as_deref() {
            None | Some("oldest") => false,
            Some("newest") => true,
            Some(_) => return Err(Error::invalid("`order` must be `oldest` or `newest`")),
        };
        Ok(PageRequest {
            limit,
            cursor: self.text(CURSOR),
            newest_first,
        })
    }
}
