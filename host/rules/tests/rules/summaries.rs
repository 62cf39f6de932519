//! The formats of a summary.

use serde_json::json;
use stateward_rules::*;

use crate::rig::*;

fn rendered(placeholder: &str, value: &str) -> String {
    let mut document = document();
    document["effects"]["pay"]["summary"] = json!(format!("{{payload:/it|{placeholder}}}"));
    let mut rig = Rig::of(&document);
    let pay = ProposedEffect {
        payload: format!(r#"{{"it": {value}, "currency": "kwd", "word": "euros"}}"#),
        ..effect("pay", json!({}))
    };
    let event = rig.ready("go").event;
    let mut plan = rig
        .run(|machine| machine.check(&event, declaring([pay]), &[]))
        .unwrap();
    plan.summarize("4821", &|_, _| None);
    plan.effects[0].summary.clone().unwrap()
}

#[test]
fn money_is_written_exactly_with_the_places_of_its_currency() {
    for (format, value, expected) in [
        ("money:EUR", "12900", "€129.00"),
        ("money:eur", "5", "€0.05"),
        ("money:USD", "-123456789", "-$1,234,567.89"),
        ("money:EUR", "1.29e4", "€129.00"),
        ("money:EUR", r#""12900""#, "€129.00"),
        ("money:EUR", "9007199254740993", "€90,071,992,547,409.93"),
        ("money:JPY", "12900", "¥12,900"),
        ("money:/currency", "12900", "KWD 12.900"),
        ("price:CHF", "1290.5", "CHF 1,290.50"),
        ("price:EUR", "0.125", "€0.125"),
        ("price:JPY", "129", "¥129"),
    ] {
        assert_eq!(rendered(format, value), expected);
    }
}

#[test]
fn times_are_written_in_their_zone() {
    let late = r#""2040-03-01T23:30:00Z""#;
    for (format, value, expected) in [
        ("time", late, "1 Mar 2040, 23:30 UTC"),
        ("time:Europe/Berlin", late, "2 Mar 2040, 00:30 CET"),
        ("date:Europe/Berlin", late, "2 Mar 2040"),
        ("date:America/New_York", r#""2040-03-01""#, "1 Mar 2040"),
    ] {
        assert_eq!(rendered(format, value), expected);
    }
}

#[test]
fn a_value_that_does_not_fit_its_format_is_shown_and_marked() {
    for (format, value, expected) in [
        ("money:EUR", "129.5", "129.5 (not an amount)"),
        ("money:EUR", r#""12,90""#, "12,90 (not an amount)"),
        ("money:EUR", r#""--5""#, "--5 (not an amount)"),
        ("money:EUR", "null", "null (not an amount)"),
        ("money:EUR", "1e40", "1e40 (not an amount)"),
        ("money:/word", "12900", "12900 (no currency)"),
        ("time", "2214205200", "2214205200 (not a time)"),
    ] {
        assert_eq!(rendered(format, value), expected);
    }
}
