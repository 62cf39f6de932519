//! Which values of an instance are indexed under a version, and how a new version changes that.
//!
//! An instance keeps the data of an earlier `data_version` until its next step. So a pointer that
//! moves together with that version goes on counting for such instances.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde::{Deserialize, Serialize};

use super::{
    active::Active,
    condition::Condition,
    index_value::{IndexValue, normal_text},
};
use crate::{Definition, Instance, Json, Renamed, json::Tree, name::clip};

/// The name of the index that `subjects` make.
pub const SUBJECTS: &str = "host:subjects";
/// In the record of an activation that changed the indexes, the key of the pointers that it moved.
const MOVED: &str = "indexes:";
const ALL_VERSIONS: RangeInclusive<u32> = 0..=u32::MAX;
const SHOWN_VALUES: usize = 8;
const SHOWN_BYTES: usize = 256;

/// A workflow's indexes, with that of its subjects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indexes(Vec<Pointer>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pointer {
    index: String,
    pointer: String,
    data_versions: RangeInclusive<u32>,
}

/// An instance's values, each with the name of its index.
pub type IndexEntries<'a> = BTreeSet<(&'a str, IndexValue)>;

impl Indexes {
    pub fn of(active: &Active) -> Self {
        Self::after(&active.definition, &active.renames)
    }

    fn after(definition: &Definition, activations: &BTreeMap<u32, Renamed>) -> Self {
        let mut pointers = declared(definition);
        let records = activations.values().filter_map(|record| record.get(MOVED));
        let moved =
            records.flat_map(|text| serde_json::from_str::<Vec<Pointer>>(text).unwrap_or_default());
        let is_kept = |old: &Pointer| pointers.iter().any(|new| new.index == old.index);
        let moved = Vec::from_iter(moved.filter(is_kept));
        pointers.extend(moved);
        Self(pointers)
    }

    pub fn entries(&self, key: &str, data: &Json, data_version: u32) -> IndexEntries<'_> {
        let mut entries = IndexEntries::new();
        if self.0.is_empty() {
            return entries;
        }
        let data = data.tree();
        for pointer in &self.0 {
            let index = pointer.index.as_str();
            let mut add = |value: IndexValue| {
                let is_subject = index == SUBJECTS;
                entries.insert((index, if is_subject { value.concealed() } else { value }));
            };
            if pointer.data_versions.contains(&data_version) {
                let values = values_at(&data, &pointer.pointer).into_iter();
                values.filter_map(IndexValue::of).for_each(&mut add);
            }
            // A key in normal form needs no entry to be found.
            if index == SUBJECTS && normal_text(key) != key {
                IndexValue::of_text(key).into_iter().for_each(add);
            }
        }
        entries
    }

    /// For a list to show: by index, the first values as they are written. Subjects are left out.
    pub fn excerpts(&self, instance: &Instance) -> BTreeMap<String, Vec<String>> {
        let data = LazyCell::new(|| instance.data.tree());
        let mut excerpts = BTreeMap::<_, Vec<_>>::new();
        for pointer in &self.0 {
            if pointer.index == SUBJECTS || !pointer.data_versions.contains(&instance.data_version)
            {
                continue;
            }
            let values = values_at(&data, &pointer.pointer).into_iter();
            for text in values.filter_map(Tree::scalar).take(SHOWN_VALUES) {
                let shown = excerpts.entry(pointer.index.clone()).or_default();
                shown.push(clip(text, SHOWN_BYTES));
            }
        }
        excerpts
    }

    /// Whether a query with `conditions` would find the instance.
    pub fn satisfies(&self, instance: &Instance, conditions: &[Condition]) -> bool {
        if conditions.is_empty() {
            return true;
        }
        let entries = self.entries("", &instance.data, instance.data_version);
        conditions.iter().all(|Condition { index, values, .. }| {
            let wanted = values.start.as_str()..values.end.as_str();
            let is_met = |(name, value): &(&str, IndexValue)| {
                name == index && wanted.contains(&value.as_str())
            };
            entries.iter().any(is_met)
        })
    }

    /// Whether `subject` is the instance's key, or among its subjects.
    pub fn is_about(&self, key: &str, instance: &Instance, subject: &str) -> bool {
        let entries = self.entries(key, &instance.data, instance.data_version);
        let value = IndexValue::of_text(subject);
        normal_text(key) == normal_text(subject)
            || value.is_some_and(|value| entries.contains(&(SUBJECTS, value.concealed())))
    }
}

impl Active {
    pub fn has_indexes(&self) -> bool {
        !self.definition.indexed.is_empty() || !self.definition.subjects.is_empty()
    }

    /// Whether an activation after `generation` has added, changed or dropped an index.
    pub fn has_changed_indexes_since(&self, generation: u32) -> bool {
        let mut later = self.renames.range(generation + 1..);
        later.any(|(_, record)| record.contains_key(MOVED))
    }
}

/// What an activation leaves to be done to the stored index entries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexChange {
    pub indexes: Indexes,
    /// The names of those that cannot be relied on until it is done.
    pub incomplete: BTreeSet<String>,
}

impl IndexChange {
    /// `None` if both have the same indexes. `activations` has the record of this one too.
    pub fn between(
        old: &Definition,
        new: &Definition,
        activations: &BTreeMap<u32, Renamed>,
    ) -> Option<Self> {
        let changed = [only_in(old, new), only_in(new, old)].concat();
        (!changed.is_empty()).then(|| Self {
            indexes: Indexes::after(new, activations),
            incomplete: changed.into_iter().map(|pointer| pointer.index).collect(),
        })
    }

    /// What the record of the activation says of the indexes, if it changes them.
    pub(super) fn record(old: &Definition, new: &Definition) -> Option<(String, String)> {
        Self::between(old, new, &BTreeMap::new())?;
        let data_versions = match old.data_version {
            same if same == new.data_version => None,
            earlier if earlier < new.data_version => Some(0..=earlier),
            later => Some(later..=u32::MAX),
        };
        let moved = only_in(old, new).into_iter().filter_map(|pointer| {
            Some(Pointer {
                data_versions: data_versions.clone()?,
                ..pointer
            })
        });
        let moved = Json::of(&Vec::from_iter(moved));
        Some((MOVED.to_owned(), moved.to_string()))
    }
}

fn declared(definition: &Definition) -> Vec<Pointer> {
    let indexed = definition.indexed.iter();
    let indexed = indexed.map(|(index, pointer)| (index.as_str(), pointer));
    let subjects = definition.subjects.iter();
    let all = indexed.chain(subjects.map(|pointer| (SUBJECTS, pointer)));
    all.map(|(index, pointer)| Pointer {
        index: index.to_owned(),
        pointer: pointer.clone(),
        data_versions: ALL_VERSIONS,
    })
    .collect()
}

fn only_in(one: &Definition, other: &Definition) -> Vec<Pointer> {
    let others = declared(other);
    let mut pointers = declared(one);
    pointers.retain(|pointer| !others.contains(pointer));
    pointers
}

/// An array stands for each of its items.
fn values_at<'a>(data: &'a Tree, pointer: &str) -> Vec<&'a Tree> {
    all_at(data, pointer).into_iter().flat_map(leaves).collect()
}

fn leaves(tree: &Tree) -> Vec<&Tree> {
    match tree {
        Tree::Array(items) => items.iter().flat_map(leaves).collect(),
        other => vec![other],
    }
}

/// The token `*` stands for every item of an array.
fn all_at<'a>(data: &'a Tree, pointer: &str) -> Vec<&'a Tree> {
    let tokens = pointer.split('/').skip(1);
    tokens.fold(vec![data], |trees, token| {
        let step = format!("/{token}");
        let children = trees.into_iter().flat_map(|tree| match tree {
            Tree::Array(items) if token == "*" => items.as_slice(),
            _ => tree.at(&step).map_or(&[][..], std::slice::from_ref),
        });
        children.collect()
    })
}
