//! Reads TOML while keeping each value's line, so that every mistake can name one.

use std::str::FromStr;

use stateward_rules::{
    Json,
    json::{MAX_DEPTH, Tree},
    name::{check_key, quote, suggest},
};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    moves::{JSON, has_special_table},
    toml_syntax,
};

pub struct Mistake {
    pub line: usize,
    pub problem: String,
}

pub type Result<T> = std::result::Result<T, Mistake>;

/// A value, with the name that it was given under.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub name: &'a str,
    value: &'a Spanned<DeValue<'a>>,
    line_starts: &'a [usize],
}

/// Parses `text`, and hands its top table to `read`.
pub fn parse<T>(text: &str, read: impl FnOnce(Item<'_>) -> Result<T>) -> Result<T> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let line_starts = Vec::from_iter(
        [0].into_iter()
            .chain(text.match_indices('\n').map(|(at, _)| at + 1)),
    );
    let table = DeTable::parse(&text).map_err(|error| {
        let line = line_at(&line_starts, error.span().map_or(0, |span| span.start));
        Mistake {
            line,
            problem: toml_syntax::explain(&error, &text, line),
        }
    })?;
    let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    read(Item {
        name: "the file",
        value: &value,
        line_starts: &line_starts,
    })
}

fn line_at(line_starts: &[usize], offset: usize) -> usize {
    line_starts.partition_point(|start| *start <= offset)
}

impl<'a> Item<'a> {
    pub fn line(self) -> usize {
        line_at(self.line_starts, self.value.span().start)
    }

    pub fn mistake(self, problem: impl Into<String>) -> Mistake {
        Mistake {
            line: self.line(),
            problem: problem.into(),
        }
    }

    pub fn must_be(self, what: &str) -> Mistake {
        self.mistake(format!("{} must be {what}", quote(self.name)))
    }

    pub fn get(self, name: &'a str) -> Option<Self> {
        Some(Self {
            name,
            value: self.value.get_ref().get(name)?,
            ..self
        })
    }

    pub fn required(self, name: &'a str) -> Result<Self> {
        self.get(name)
            .ok_or_else(|| self.mistake(format!("{} is missing", quote(name))))
    }

    /// Reads the member `name`, if it is there.
    pub fn optional<T>(
        self,
        name: &'a str,
        read: impl FnOnce(Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }

    pub fn members(self) -> Result<Vec<Self>> {
        let table = self
            .value
            .get_ref()
            .as_table()
            .ok_or_else(|| self.must_be("a table, like `{ name = … }`"))?;
        Ok(table
            .iter()
            .map(|(name, value)| Self {
                name: name.get_ref(),
                value,
                ..self
            })
            .collect())
    }

    /// Checks that it is a table with no members but the `known`.
    pub fn only(self, known: &[&str]) -> Result<Self> {
        match self
            .members()?
            .into_iter()
            .find(|member| !known.contains(&member.name))
        {
            Some(odd) => Err(odd.mistake(format!(
                "unknown member {}; {}",
                quote(odd.name),
                suggest(odd.name, known)
            ))),
            None => Ok(self),
        }
    }

    /// Reads each item of a list.
    pub fn list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self
            .value
            .get_ref()
            .as_array()
            .ok_or_else(|| self.must_be("a list, like `[…]`"))?;
        items
            .iter()
            .map(|value| Self { value, ..self })
            .map(read)
            .collect()
    }

    pub fn text(self) -> Result<String> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Datetime(time) => Ok(time.to_string()),
            _ => Err(self.must_be("text in quotes")),
        }
    }

    /// A key, an id or a subject.
    pub fn key(self) -> Result<String> {
        let key = self.text()?;
        check_key(self.name, &key).map_err(|problem| self.mistake(problem))?;
        Ok(key)
    }

    pub fn truth(self) -> Result<bool> {
        self.value
            .get_ref()
            .as_bool()
            .ok_or_else(|| self.must_be("`true` or `false`"))
    }

    /// A duration or a time.
    pub fn parsed<T: FromStr<Err = String>>(self) -> Result<T> {
        self.text()?
            .parse()
            .map_err(|problem| self.mistake(problem))
    }

    /// Reads one of a fixed set of words.
    pub fn word<T: Copy>(self, words: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        words
            .iter()
            .find(|(word, _)| *word == text)
            .map(|(_, meaning)| *meaning)
            .ok_or_else(|| {
                let hint = suggest(&text, words.iter().map(|(word, _)| word));
                self.mistake(format!(
                    "{} cannot be {}; {hint}",
                    quote(self.name),
                    quote(&text)
                ))
            })
    }

    pub fn tree(self) -> Result<Tree> {
        Ok(match self.value.get_ref() {
            DeValue::String(_) | DeValue::Datetime(_) => Tree::String(self.text()?),
            DeValue::Boolean(truth) => Tree::Bool(*truth),
            DeValue::Integer(number) => toml_syntax::integer(number).ok_or_else(|| {
                self.must_be(&format!(
                    "smaller, or written as `{{ \"{JSON}\" = \"…\" }}`"
                ))
            })?,
            DeValue::Float(number) => toml_syntax::float(number)
                .map_err(|error| self.not_json(number.as_str(), &error))?,
            DeValue::Array(_) => Tree::Array(self.list(Self::tree)?),
            DeValue::Table(table) => match self.get(JSON) {
                Some(json) if table.len() == 1 => json.json()?,
                _ => {
                    let member = |member: Self| Ok((member.name.to_owned(), member.tree()?));
                    Tree::Object(
                        self.members()?
                            .into_iter()
                            .map(member)
                            .collect::<Result<_>>()?,
                    )
                }
            },
        })
    }

    fn json(self) -> Result<Tree> {
        let text = self.text()?;
        let tree = Json::parse(&text, MAX_DEPTH)
            .map_err(|error| self.not_json(&text, &error))?
            .tree();
        Ok(match has_special_table(&tree) {
            true => Tree::Object([(JSON.to_owned(), tree)].into()),
            false => tree,
        })
    }

    fn not_json(self, text: &str, error: &str) -> Mistake {
        self.mistake(format!("{} is not JSON: {error}", quote(text)))
    }
}
