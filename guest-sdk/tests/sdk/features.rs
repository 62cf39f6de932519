//! Runs, groups, children and repeating timers: what a step proposes, and what the definition
//! requires of the host.

use serde_json::json;
use stateward_rules::Definition;

use super::{State::*, *};

#[derive(Deserialize, JsonSchema)]
struct Begin {}
impl Event for Begin {
    const TYPE: &str = "begin";
    const STARTS: bool = true;
}

struct Renew;
impl Timer for Renew {
    const NAME: &str = "renew";
    const REPEATS: bool = true;
}

fn requires(workflow: Flow) -> Value {
    parse(&workflow.describe().unwrap())["requires"].take()
}

#[test]
fn a_definition_requires_only_the_features_that_it_uses() {
    let plain = flow().ignore::<Poke>([Open]).ignore::<Fired<Nudge>>([Open]);
    assert_eq!(requires(plain), Value::Null);
    for (workflow, feature) in [
        (flow().ignore::<Begin>([Open]), "runs"),
        (flow().ignore::<Fired<Renew>>([Open]), "cron_timers"),
        (flow().ignore::<group::Joined>([Open]), "groups"),
        (flow().ignore::<child::Cancelled>([Open]), "children"),
        (flow().effect::<Child<Add>>([Open]), "children"),
    ] {
        assert_eq!(requires(workflow), json!([feature]));
    }
}

#[test]
fn a_feature_of_a_later_host_is_named_instead_of_its_members() {
    let definition = json!({"format": 1, "requires": ["groups", "sagas"], "saga": {}});
    let problems = Definition::parse(&definition.to_string()).unwrap_err();
    assert_eq!(problems.len(), 1);
    assert!(problems[0].contains("`sagas`") && problems[0].contains("upgrade the host"));
}

fn fan_out(step: &mut Step, add: Add, mail: Emit<Mail>) -> Result {
    let mails = step.group("mails");
    for number in 0..add.amount {
        mail.declare(number.to_string(), Mail { text: "hello" })
            .group(&mails);
        mails.more();
    }
    Ok(())
}

#[test]
fn a_group_is_named_in_the_proposal_even_without_members() {
    let workflow = flow().stay([Open], fan_out).ignore::<group::Joined>([Open]);
    let step = |amount: u64| given().step(&workflow, "add", json!({"amount": amount}));
    assert_eq!(step(0).unwrap().options.unwrap(), r#"{"groups":["mails"]}"#);

    let proposal = step(2).unwrap();
    assert_eq!(
        parse(&proposal.options.unwrap()),
        json!({"groups": ["mails"], "more": ["mails"]})
    );
    assert_eq!(
        proposal.effects[1].options.as_deref(),
        Some(r#"{"group":"mails"}"#)
    );
}

#[test]
fn a_group_without_an_edge_on_its_join_is_a_fault() {
    let rejected = given().step(&flow().stay([Open], fan_out), "add", r#"{"amount":1}"#);
    assert!(matches!(rejected, Err(Rejection::Fault(why)) if why.contains("`group::Joined`")));
}

#[test]
fn a_repeating_timer_has_options_and_no_time() {
    let workflow = flow().stay([Open], |step: &mut Step, _: Poke| {
        step.repeat_timer::<Renew>("0 9 1 * *", "Europe/Berlin");
        Ok(())
    });
    let timer = &given().step(&workflow, "poke", "{}").unwrap().timers[0];
    assert_eq!(timer.at, None);
    assert_eq!(
        parse(timer.options.as_deref().unwrap()),
        json!({"cron": "0 9 1 * *", "zone": "Europe/Berlin"})
    );
}

#[test]
fn a_step_knows_its_run() {
    let workflow = flow().stay([Open], |step: &mut Step, _: Poke| {
        step.data.total = step.run();
        Ok(())
    });
    for (extra, data) in [
        (None, r#"{"total":1}"#),
        (Some(r#"{"run":3,"later":true}"#), r#"{"total":3}"#),
    ] {
        let given = given().instance(|instance| instance.extra = extra.map(str::to_owned));
        let proposal = given.step(&workflow, "poke", "{}").unwrap();
        assert_eq!(proposal.data.unwrap(), data);
    }
}

#[test]
fn a_childs_final_state_and_data_are_decoded() {
    fn finished(step: &mut Step, finished: child::Finished<Add, Data>) -> Result<State> {
        let child = finished.response.unwrap();
        assert_eq!(child.state, "paid");
        step.data = child.data;
        Ok(Closed)
    }
    let response = json!({"state": "paid", "data": {"total": 7}});
    let ending = json!({"id": "eff_1", "label": "first", "revision": 0, "response": response});
    let workflow = flow().edge([Open], [Closed], finished);
    let proposal = given().step(&workflow, "effect:add:succeeded", ending);
    assert_eq!(proposal.unwrap().data.unwrap(), r#"{"total":7}"#);
}
