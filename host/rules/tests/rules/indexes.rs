//! Indexed values: which are the same, how they sort, and what a definition may say of them.

use serde_json::{Value, json};
use stateward_rules::*;

use crate::{
    dice::Dice,
    rig::{document, parsed},
};

/// Not by `parsed`, which refuses a number that no float can hold. In a string, data can have one.
fn value(json: &str) -> IndexValue {
    let json: Json = serde_json::from_str(json).unwrap();
    IndexValue::of(&json.tree()).unwrap()
}

fn definition(members: Value) -> Result<Definition, Vec<String>> {
    let mut document = document();
    let members = members.as_object().unwrap().clone();
    document.as_object_mut().unwrap().extend(members);
    Definition::parse(&document.to_string())
}

#[test]
fn values_are_equal_only_within_their_group() {
    let groups: &[&[&str]] = &[
        &["10", "10.0", "1e1", "100E-1", r#""10""#, r#"" 10.00 ""#],
        &["0", "-0", "0.0", "0e5", r#""-0""#],
        &["9007199254740992"],
        &["9007199254740993", r#""9007199254740993""#],
        &[r#""010""#],
        &[r#""1e1""#],
        &["true", r#""true""#],
        &[
            r#""2027-03-01T00:00:00Z""#,
            r#""2027-03-01T01:00:00.000+01:00""#,
            r#""2027-03-01 00:00:00""#,
            r#""2027-03-01""#,
        ],
        &[r#""2027-03-01T00:00:00.000000001Z""#],
        &[r#""2027-03-01-7""#],
        &[
            r#""ann@example.com""#,
            r#""Ann@Example.com ""#,
            r#""Ann Lee <ANN@example.com>""#,
            r#""mailto:ann@example.com""#,
        ],
        &[r#""ann+shop@example.com""#],
        &[r#""+15550100000""#, r#""+1 (555) 010-0000""#],
        &[r#""cus_aB""#],
        &[r#""cus_Ab""#],
        &[r#""a\u0000b""#],
        &[r#""a\u0000c""#],
    ];
    let numbered = groups.iter().enumerate();
    let all = numbered.flat_map(|(number, group)| group.iter().map(move |json| (number, json)));
    for (group, json) in all.clone() {
        for (other_group, other) in all.clone() {
            let are_equal = value(json) == value(other);
            assert_eq!(are_equal, group == other_group, "{json} and {other}");
        }
    }
}

#[test]
fn numbers_sort_by_their_exact_values() {
    let mut dice = Dice::new(1);
    let mut number = || {
        let digits = dice.bits() as i64 >> dice.below(64);
        let places = dice.below(12) as u32;
        let scaled = i128::from(digits) * 10_i128.pow(12 - places);
        (value(&format!("{digits}e-{places}")), scaled)
    };
    for _ in 0..5000 {
        let (one, scaled) = number();
        let (other, other_scaled) = number();
        let expected = scaled.cmp(&other_scaled);
        assert_eq!(one.cmp(&other), expected, "{scaled} and {other_scaled}");
    }
    let rising = [
        "-1e400", "-1.25", "-1.2", "-1", "0", "1e-400", "1.2", "1.25", "1e400",
    ];
    assert!(rising.map(value).is_sorted_by(|a, b| a < b));
}

#[test]
fn long_values_are_stored_short_and_told_apart() {
    for (start, end) in [("", ""), ("-", ""), ("\"x", "\"")] {
        let long = |last| value(&format!("{start}{}{last}{end}", "7".repeat(50_000)));
        assert_ne!(long(1), long(2));
        assert!(long(1).as_str().len() < 120);
    }
    assert_ne!(value("1e99999999999"), value("2e99999999999"));
}

#[test]
fn times_sort_as_instants() {
    let rising = [
        "1901-01-01",
        "1969-12-31T23:59:59Z",
        "2027-03-01T09:00:00+02:00",
        "2027-03-01T08:00:00Z",
        "2027-03-01T04:00:00-05:00",
        "9998-01-01T00:00:00Z",
    ];
    let rising = rising.map(|time| IndexValue::of_text(time).unwrap());
    assert!(rising.is_sorted_by(|a, b| a < b));
}

#[test]
fn mistakes_in_indexes_and_subjects_are_named() {
    let many = Value::from_iter((0..33).map(|number| (format!("i{number}"), "/a")));
    for (members, problem) in [
        (json!({"indexed": {"a": "a"}}), "at `indexed.a`: `a` is not"),
        (json!({"indexed": {"a.gte": "/a"}}), "ends in `.gte`"),
        (json!({"indexed": {"host:a": "/a"}}), "contains `:`"),
        (json!({"indexed": many}), "the limit is 32"),
        (
            json!({"subjects": ["email"]}),
            "at `subjects`: `email` is not",
        ),
        (json!({"subjects": ["/".repeat(513)]}), "longer than 512"),
    ] {
        let problems = definition(members).unwrap_err();
        assert!(problems[0].contains(problem), "{problems:?}");
    }
}

#[test]
fn instance_is_checked_as_the_index_would_find_it() {
    let members = json!({"indexed": {"price": "/items/*/price"}, "subjects": ["/to"]});
    let active = Active {
        definition: definition(members).unwrap().into(),
        version: 1,
        generation: 1,
        renames: Default::default(),
    };
    let instance = Instance {
        data: parsed(r#"{"items": [{"price": 5}, {"price": 50}], "to": ["Ann@Example.com"]}"#),
        ..Instance::default()
    };
    let indexes = Indexes::of(&active);
    let satisfies = |members: &[(&str, u32)]| {
        let members = members.iter().map(|(name, value)| (*name, Json::of(value)));
        indexes.satisfies(&instance, &active.definition.conditions(members).unwrap())
    };
    assert!(satisfies(&[("price", 5), ("price.gte", 50)]));
    assert!(!satisfies(&[("price.gt", 5), ("price.lt", 50)]));
    let is_about = |subject| indexes.is_about("Bob@Example.com", &instance, subject);
    let subjects = ["ann@example.com", "bob@example.com", "5"];
    assert_eq!(subjects.map(is_about), [true, true, false]);
}
