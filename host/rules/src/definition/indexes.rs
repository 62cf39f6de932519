//! Checks a definition's `indexed` and `subjects`, whose names a query must be able to spell.

use super::document::Document;
use crate::{
    json,
    macros::words,
    name::{self, KEY_BYTES, quote},
};

/// Of each of the two.
const MOST: usize = 32;

words! {
    /// What follows an index's name and a dot, to make the value a bound.
    Comparison {
        Above = "gt",
        AtLeast = "gte",
        Below = "lt",
        AtMost = "lte",
    }
}

impl Comparison {
    /// The index and the comparison in a name such as `total.gte`.
    pub(crate) fn split(name: &str) -> Option<(&str, Self)> {
        let (index, suffix) = name.rsplit_once('.')?;
        let comparison = Self::ALL.iter().find(|it| it.as_str() == suffix)?;
        Some((index, *comparison))
    }
}

/// Each problem, after the place where it is.
pub(super) fn problems(document: &Document) -> Vec<(String, String)> {
    let mut checks = vec![
        ("indexed".to_owned(), check_count(document.indexed.len())),
        ("subjects".to_owned(), check_count(document.subjects.len())),
    ];
    for (index, pointer) in &document.indexed {
        checks.push(("indexed".to_owned(), check_name(index)));
        checks.push((format!("indexed.{index}"), check_pointer(pointer)));
    }
    for pointer in &document.subjects {
        checks.push(("subjects".to_owned(), check_pointer(pointer)));
    }
    let failed = checks.into_iter();
    let failed = failed.filter_map(|(place, check)| Some((place, check.err()?)));
    failed.collect()
}

fn check_count(count: usize) -> Result<(), String> {
    match count {
        ..=MOST => Ok(()),
        _ => Err(format!("it has {count} pointers; the limit is {MOST}")),
    }
}

fn check_name(index: &str) -> Result<(), String> {
    name::check("index", index)?;
    Comparison::split(index).map_or(Ok(()), |(_, comparison)| {
        Err(format!(
            "the index name {} ends in `.{comparison}`, which makes a range in a query; choose \
             another",
            quote(index)
        ))
    })
}

fn check_pointer(pointer: &str) -> Result<(), String> {
    if pointer.len() > KEY_BYTES {
        return Err(format!("a pointer is longer than {KEY_BYTES} bytes"));
    }
    json::check_pointer(pointer)
}
