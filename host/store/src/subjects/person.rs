//! The value that names a person, and how it is recognised in other text.

use std::ops::Range;

use stateward_rules::{Json, json::Tree, name::KEY_BYTES, normal_text};

/// What takes the value's place.
const ERASED: &str = "[erased]";
/// A shorter value, or a shorter number, may be in a text by chance.
const DISTINCTIVE_CHARACTERS: usize = 6;
const DISTINCTIVE_DIGITS: usize = 9;

pub struct Person {
    given: String,
    normal: String,
    /// In lower case if it is a mail address.
    spellings: Vec<String>,
    is_mail_address: bool,
}

/// Which characters join a value to its neighbours, and so make it part of something else.
#[derive(Clone, Copy)]
pub enum Strictness {
    /// `order-VALUE` has the value.
    Loose,
    /// It does not, since `mary-ann@example.com` is not `ann@example.com`.
    Strict,
}

impl Person {
    pub fn new(value: &str) -> Self {
        let normal = normal_text(value);
        let is_mail_address = normal.contains('@');
        let spellings = [value.trim(), &normal, &percent_encoded(&normal)];
        let spelling = |text: &str| match is_mail_address {
            true => text.to_ascii_lowercase(),
            false => text.to_owned(),
        };
        Self {
            given: value.to_owned(),
            spellings: spellings.map(spelling).into(),
            normal,
            is_mail_address,
        }
    }

    pub fn normal(&self) -> &str {
        &self.normal
    }

    /// The value in its normal form and, if that differs, as it was given.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let given = Some(&*self.given).filter(|given| *given != self.normal);
        [&*self.normal].into_iter().chain(given)
    }

    /// Whether people write it in several ways.
    pub(super) fn has_other_spellings(&self) -> bool {
        self.is_mail_address || self.normal.starts_with('+')
    }

    /// Whether `text` is the value, in any spelling.
    pub fn is(&self, text: &str) -> bool {
        text.len() <= KEY_BYTES && normal_text(text) == self.normal
    }

    /// Whether it is looked for within other text.
    pub fn is_distinctive(&self) -> bool {
        let is_number = self.normal.bytes().all(|byte| byte.is_ascii_digit());
        let shortest = match is_number {
            true => DISTINCTIVE_DIGITS,
            false => DISTINCTIVE_CHARACTERS,
        };
        self.is_mail_address || self.normal.chars().count() >= shortest
    }

    /// A pattern for `LIKE` that every stored mention matches, however it is escaped.
    pub(super) fn pattern(&self) -> String {
        let ascii = self.normal.chars().filter(char::is_ascii_alphanumeric);
        let has_ascii = ascii.count() >= 3;
        let is_phone = self.normal.starts_with('+');
        let mut pattern = String::from('%');
        for c in self.normal.chars() {
            let is_kept = c.is_ascii_alphanumeric() || (!has_ascii && c.is_alphanumeric());
            if is_kept {
                pattern.push(c);
            }
            if (!is_kept || is_phone) && !pattern.ends_with('%') {
                pattern.push('%');
            }
        }
        pattern + "%"
    }

    pub fn is_in_text(&self, text: &str, strictness: Strictness) -> bool {
        !self.find(text, strictness).is_empty()
    }

    /// Whether a stored text, which may be JSON, mentions it.
    pub fn is_in(&self, stored: &str, strictness: Strictness) -> bool {
        match serde_json::from_str::<Json>(stored) {
            Ok(json) if stored.trim_start().starts_with(['{', '[', '"']) => {
                self.is_in_tree(&json.tree(), strictness)
            }
            _ => self.is_in_text(stored, strictness),
        }
    }

    fn is_in_tree(&self, tree: &Tree, strictness: Strictness) -> bool {
        let is_within = |tree| self.is_in_tree(tree, strictness);
        let is_name = |name: &str| self.is_distinctive() && self.is_in_text(name, strictness);
        match tree {
            Tree::Null | Tree::Bool(_) => false,
            Tree::Number(digits) => self.is_distinctive() && self.is(digits),
            Tree::String(text) => self.is_in_text(text, strictness),
            Tree::Array(items) => items.iter().any(is_within),
            Tree::Object(members) => members
                .iter()
                .any(|(name, member)| is_name(name) || is_within(member)),
        }
    }

    /// `text` without its mentions.
    pub fn redact_text(&self, text: &str) -> String {
        let mut redacted = text.to_owned();
        for range in self.find(text, Strictness::Loose).into_iter().rev() {
            redacted.replace_range(range, ERASED);
        }
        redacted
    }

    /// Redacts all that is under a member with one of these names, at any depth.
    pub(super) fn redact_members(&self, tree: &mut Tree, names: &[&str]) {
        match tree {
            Tree::Array(items) => {
                for item in items {
                    self.redact_members(item, names);
                }
            }
            Tree::Object(members) => {
                for (name, member) in members {
                    match names.contains(&name.as_str()) {
                        true => self.redact(member),
                        false => self.redact_members(member, names),
                    }
                }
            }
            _ => {}
        }
    }

    fn redact(&self, tree: &mut Tree) {
        match tree {
            Tree::String(text) => *text = self.redact_text(text),
            Tree::Number(digits) if self.is_distinctive() && self.is(digits) => {
                *tree = Tree::String(ERASED.to_owned());
            }
            Tree::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Tree::Object(members) => {
                for (mut name, mut member) in std::mem::take(members) {
                    if self.is_distinctive() {
                        name = self.redact_text(&name);
                    }
                    self.redact(&mut member);
                    members.insert(name, member);
                }
            }
            _ => {}
        }
    }

    /// Whether, between these texts, it would be part of somebody's mail address or of a host's name.
    fn is_within_address(&self, before: &str, after: &str) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || "._-+%@".contains(c);
        let outside = before.trim_end_matches(is_part);
        let head = &before[outside.len()..];
        let tail = &after[..after.len() - after.trim_start_matches(is_part).len()];
        let has_at = |text: &str| text.contains('@') || text.contains("%40");
        let is_in_host = outside.ends_with("//") || (self.normal.contains('.') && !head.is_empty());
        has_at(head) || has_at(tail) || is_in_host
    }

    /// Where `text` mentions it, in order and without overlaps.
    fn find(&self, text: &str, strictness: Strictness) -> Vec<Range<usize>> {
        if self.is(text) {
            return Vec::from_iter(Some(0..text.len()));
        }
        let searched = match self.is_mail_address {
            true => text.to_ascii_lowercase(),
            false => text.to_owned(),
        };
        let is_whole = |found: &Range<usize>| {
            let (before, after) = (&text[..found.start], &text[found.end..]);
            match self.is_distinctive() {
                true if !self.is_mail_address && self.is_within_address(before, after) => false,
                true => strictness.ends_word(before) && strictness.begins_word(after),
                // As the host quotes a key or an id.
                false => before.ends_with('`') && after.starts_with('`'),
            }
        };
        let places = self.spellings.iter();
        let places = places.flat_map(|spelling| searched.match_indices(spelling.as_str()));
        let places = places.map(|(start, spelling)| start..start + spelling.len());
        let mut found = Vec::from_iter(places.filter(is_whole));
        found.sort_by_key(|range| range.start);
        found.dedup_by(|later, earlier| later.start < earlier.end);
        found
    }
}

impl Strictness {
    fn joins(self, c: char) -> bool {
        c == '.' || (matches!(self, Self::Strict) && matches!(c, '-' | '_' | '+'))
    }

    /// Whether a word can begin after `before`. An escape such as `\n` or `%20` ends in a letter or
    /// a digit, and is none.
    fn ends_word(self, before: &str) -> bool {
        let is_escape = matches!(
            before.as_bytes(),
            [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _]
        );
        is_escape || !self.continues(before.chars().rev())
    }

    fn begins_word(self, after: &str) -> bool {
        !self.continues(after.chars())
    }

    /// A full stop joins only if a letter or a digit follows it.
    fn continues(self, outwards: impl Iterator<Item = char>) -> bool {
        let mut rest = outwards.skip_while(|c| self.joins(*c));
        rest.next().is_some_and(char::is_alphanumeric)
    }
}

fn percent_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_redacted_in_any_spelling_and_never_within_another() {
        for (value, text, redacted) in [
            ("ann@x.org", "to Ann@X.org.", "to [erased]."),
            ("ann@x.org", "Ann Lee <ann@x.org>", "[erased]"),
            ("ann@x.org", "?to=%20ann%40x.org&", "?to=%20[erased]&"),
            (
                "ann@x.org",
                r"é\nann@x.org,ann@x.org",
                r"é\n[erased],[erased]",
            ),
            ("ann@x.org", "cart-ann@x.org", "cart-[erased]"),
            ("ann@x.org", "joann@x.org jo.ann@x.org ann@x.org.uk", ""),
            ("+1 (555) 010-0000", "call +15550100000", "call [erased]"),
            ("cus_Ab12", "cus_Ab123 cus_ab12", ""),
            (
                "example.com",
                "u@example.com u%40example.com my-example.com",
                "",
            ),
            ("example.com", "https://example.com/a", ""),
            ("ann.lee", "ann.lee@x.org", ""),
            ("ann.lee", "/users/ann.lee", "/users/[erased]"),
            ("42", "`42` after 42 tries", "`[erased]` after 42 tries"),
            ("100000", "owes 100000", ""),
        ] {
            let expected = if redacted.is_empty() { text } else { redacted };
            assert_eq!(Person::new(value).redact_text(text), expected);
        }
    }

    #[test]
    fn a_longer_address_is_never_strictly_the_persons() {
        let ann = Person::new("ann@x.org");
        let is_named = |json| ann.is_in(json, Strictness::Strict);
        assert!(is_named(r#"{"to": ["cc: ann\u0040x.org"]}"#));
        assert!(!is_named(
            r#"["mary-ann@x.org", "a+ann@x.org", "ann@x.org-b.de"]"#
        ));
    }
}
