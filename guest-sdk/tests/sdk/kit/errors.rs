//! `?` on errors that are not the SDK's.

use std::fmt;

use super::*;

type Work = fn() -> Result;
type Boxed = Box<dyn std::error::Error>;
type Shared = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug)]
struct NoPlan;
impl fmt::Display for NoPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no plan")
    }
}
impl std::error::Error for NoPlan {}

/// What the sender is told, and why the instance is blocked.
fn outcome(work: Work) -> (Delivery, Option<String>) {
    let mut sim = start(flow().stay([Open], move |_: &mut Step, _: Poke| work()));
    sim.allow_blocking();
    (
        sim.deliver::<Poke>("a", ()),
        sim.blocked().map(str::to_owned),
    )
}

#[test]
fn an_ordinary_error_is_a_fault_with_its_message() {
    let cases: [(Work, &str); 6] = [
        (|| Ok("many".parse::<u32>().map(drop)?), "invalid digit"),
        (|| Ok(serde_json::from_str::<()>("{")?), "invalid type"),
        (
            || Ok("soon".parse::<Timestamp>().map(drop)?),
            "expected a time",
        ),
        (|| Ok(Err(NoPlan)?), "there is no plan"),
        (|| Ok(Err(Boxed::from(NoPlan))?), "there is no plan"),
        (|| Ok(Err(Shared::from(NoPlan))?), "there is no plan"),
    ];
    for (work, words) in cases {
        let (told, blocked) = outcome(work);
        assert_eq!(told, Delivery::Queued);
        assert!(blocked.as_ref().unwrap().contains(words), "{blocked:?}");
    }
}

#[test]
fn a_refusal_stays_one_through_a_helper_that_boxes_its_errors() {
    fn helper<E: From<stateward_sdk::Error>>() -> Result<(), E> {
        Err(refuse("not today"))?
    }
    let refused = (Delivery::Refused("not today".into()), None);
    assert_eq!(outcome(|| Ok(helper::<Boxed>()?)), refused);
    assert_eq!(outcome(|| Ok(helper::<Shared>()?)), refused);
}
