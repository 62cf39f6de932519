//! The definition follows from the handlers and the builder.

use serde_json::json;
use stateward_rules::Json;

use crate::{State::*, *};

fn describe(workflow: Flow) -> Value {
    parse(&workflow.describe().unwrap())
}

fn mistake(workflow: Flow) -> String {
    workflow.describe().unwrap_err().to_string()
}

#[derive(Deserialize, JsonSchema)]
struct Policy {}
impl Record for Policy {
    const SOURCE: &str = "policies";
}

#[test]
fn a_handlers_parameters_become_its_edge() {
    fn nudge(
        _: &mut Step,
        _: Fired<Nudge>,
        _: Read<Order>,
        _: MayRead<Policy>,
        _: Emit<Mail>,
    ) -> Result<State> {
        Ok(InReview)
    }
    let definition = describe(
        flow()
            .timer::<Nudge>(Open, days(7))
            .edge([Open], [InReview], nudge)
            .effect::<Mail>([InReview])
            .ignore::<effect::Stale<Mail>>([InReview])
            .goto::<task::Accepted<Call>>(Anywhere, Closed)
            .finals([Closed]),
    );
    assert_eq!(definition["initial"], "open");
    assert_eq!(
        definition["states"],
        json!({"open": {"timers": {"nudge": "7d"}}, "in_review": {}, "closed": {"final": true}})
    );
    assert_eq!(
        definition["edges"],
        json!([
            {
                "from": ["open"],
                "on": "timer:nudge",
                "to": ["in_review"],
                "must_read": ["orders"],
                "effects": ["mail"],
            },
            {
                "from": ["in_review"],
                "on": "effect:mail:stale",
                "to": [],
                "must_read": [],
                "effects": [],
            },
            {
                "from": "*",
                "on": "task:call:accepted",
                "to": ["closed"],
                "must_read": [],
                "effects": [],
            },
        ])
    );
    assert_eq!(definition["sources"], json!(["orders", "policies"]));
    assert_eq!(definition["events"], json!({}));

    let forgetful = flow()
        .edge([Open], [InReview], nudge)
        .describe()
        .unwrap_err()
        .to_string();
    assert!(
        forgetful.contains("emits `mail`") && forgetful.contains(".effect"),
        "{forgetful}"
    );
}

#[test]
fn an_events_type_gives_its_schema_and_options() {
    #[derive(Deserialize, JsonSchema)]
    struct Receipt;
    impl Event for Receipt {
        const TYPE: &str = "receipt";
        const HOLD_EARLY: bool = true;
        const RETAIN: bool = true;
    }
    let definition = describe(
        flow()
            .ignore::<Add>([Open])
            .ignore::<Poke>([Open])
            .ignore::<Receipt>([Open]),
    );
    let events = &definition["events"];
    assert_eq!(events["add"]["schema"]["required"], json!(["amount"]));
    assert_eq!(events["add"]["schema"]["type"], "object");
    assert_eq!(events["poke"]["schema"]["type"], json!(["object", "null"]));
    assert_eq!(events["receipt"], json!({"early": "hold", "retain": true}));
}

#[test]
fn every_rule_of_a_kind_reaches_the_definition() {
    let rules = Rules::new()
        .once_per_instance()
        .survives_revision()
        .evidence::<Order>()
        .approval_by(["dana"], hours(1))
        .retry(
            Retry::within(hours(2))
                .backoff(seconds(5), minutes(1))
                .attempts(3),
        )
        .retain();
    let mut definition = describe(
        flow()
            .effect_with::<Mail>(Anywhere, rules)
            .ignore::<effect::Answered<Mail, bool>>([Open]),
    );
    let mail = definition["effects"]["mail"].as_object_mut().unwrap();
    assert_eq!(mail.remove("schema").unwrap()["required"], json!(["text"]));
    assert_eq!(mail.remove("output").unwrap()["type"], "boolean");
    assert_eq!(
        definition["effects"]["mail"],
        json!({
            "connector": "post", "valid_in": "*", "once": "instance", "survives_revision": true,
            "evidence": ["orders"], "approval": {"valid_for": "1h", "approvers": ["dana"]},
            "retry": {"for": "2h", "initial": "5s", "max": "1m", "attempts": 3}, "retain": true,
        })
    );
    assert_eq!(definition["sources"], json!(["orders"]));
}

#[test]
fn several_approval_rules_are_a_list_of_tiers() {
    let large = ApprovalRule::needs(2)
        .above("/text", 500_000)
        .by(["group:finance"])
        .exclude_sender();
    let rules = Rules::new()
        .summary("Say {payload:/text}")
        .approval(hours(1))
        .approval_rule(large);
    let definition = describe(flow().effect_with::<Mail>(Anywhere, rules));
    let mail = &definition["effects"]["mail"];
    assert_eq!(mail["summary"], "Say {payload:/text}");
    let large = json!({
        "needs": 2, "above": {"/text": 500_000}, "approvers": ["group:finance"],
        "exclude_sender": true,
    });
    assert_eq!(mail["approval"], json!([{"valid_for": "1h"}, large]));
}

#[test]
fn an_amount_that_the_payload_cannot_have_is_refused() {
    let rules = Rules::new().approval_rule(ApprovalRule::needs(1).above("/cents", 100));
    let described = flow().effect_with::<Mail>(Anywhere, rules).describe();
    let complaint = described.unwrap_err().to_string();
    assert!(complaint.contains("`above` names `/cents`"), "{complaint}");
}

#[test]
fn a_kind_is_bound_to_every_read_unless_it_opts_out() {
    let workflow = flow()
        .effect::<Mail>([Open])
        .effect_with::<Handoff<Call>>([Open], Rules::new().no_evidence());
    let effects = &describe(workflow)["effects"];
    assert_eq!(effects["mail"].get("evidence"), None);
    assert_eq!(effects["call"]["evidence"], json!([]));
    assert_eq!(effects["call"]["connector"], "host:human");
}

#[test]
fn versioning_and_retention_reach_the_definition() {
    let workflow = flow()
        .revised_by(["/total"])
        .data_version(3)
        .renamed("new", Open)
        .keep_for(days(30));
    let definition = describe(workflow.source::<Policy>());
    assert_eq!(definition["revised_by"], json!(["/total"]));
    assert_eq!(definition["data_version"], 3);
    assert_eq!(definition["data_schema"]["required"], json!(["total"]));
    assert_eq!(definition["renamed"], json!({"new": "open"}));
    assert_eq!(definition["keep_for"], "30d");
    assert_eq!(definition["sources"], json!(["policies"]));
}

#[test]
fn indexes_and_subjects_reach_the_definition_only_if_there_are_any() {
    let definition = describe(flow().indexed("sum", "/total").subjects(["/total"]));
    assert_eq!(definition["indexed"], json!({"sum": "/total"}));
    assert_eq!(definition["subjects"], json!(["/total"]));
    let plain = describe(flow());
    assert_eq!((plain.get("indexed"), plain.get("subjects")), (None, None));
}

#[test]
fn renamed_and_dropped_parts_reach_the_definition_with_their_prefixes() {
    let renaming = flow()
        .renamed_timer::<Nudge>("a")
        .renamed_effect::<Mail>("b")
        .renamed_event::<Add>("c");
    let definition = describe(
        renaming
            .dropped_timer("d")
            .dropped_effect("e")
            .dropped_event("f"),
    );
    let renamed =
        json!({"timer:a": "timer:nudge", "effect:b": "effect:mail", "event:c": "event:add"});
    assert_eq!(definition["renamed"], renamed);
    assert_eq!(
        definition["dropped"],
        json!(["timer:d", "effect:e", "event:f"])
    );
}

#[test]
fn revised_by_may_point_into_nested_and_open_data() {
    #[derive(Default, Serialize, Deserialize, JsonSchema)]
    struct Nested {
        inner: Option<Data>,
        tags: std::collections::BTreeMap<String, u8>,
    }
    let accepts = |pointer| {
        Workflow::<State, Nested>::new(Open)
            .revised_by([pointer])
            .describe()
            .is_ok()
    };
    assert_eq!(["/inner/total", "/tags/any", ""].map(accepts), [true; 3]);
    assert_eq!(
        ["/inner/totl", "/inner/total/x", "inner"].map(accepts),
        [false; 3]
    );
}

#[test]
fn mistakes_that_the_json_would_hide_are_named() {
    #[derive(Deserialize, JsonSchema)]
    struct OtherAdd {}
    impl Event for OtherAdd {
        const TYPE: &str = "add";
    }
    let two_answers = flow()
        .effect::<Mail>(Anywhere)
        .ignore::<effect::Answered<Mail, bool>>([Open])
        .ignore::<effect::Answered<Mail, String>>([InReview]);
    for (workflow, cause) in [
        (
            flow().ignore::<Add>([Open]).ignore::<OtherAdd>([InReview]),
            "two different types are the event `add`",
        ),
        (
            flow().effect::<Mail>([Open]).effect::<Mail>([InReview]),
            "`mail` is added twice",
        ),
        (
            flow()
                .timer::<Nudge>(Open, days(1))
                .timer::<Nudge>(Open, days(2)),
            "`nudge` is given two durations",
        ),
        (flow().revised_by(["/totl"]), "`/totl`"),
        (flow().subjects(["/totl"]), "`subjects` names `/totl`"),
        (flow().indexed("sum", "/totl"), "`indexed` names `/totl`"),
        (
            flow().indexed("sum", "/total").indexed("sum", ""),
            "`sum` is given two pointers",
        ),
        (
            flow().migrate(1, |old: Data| Ok(old)),
            "raise `data_version`",
        ),
        (
            flow()
                .data_version(2)
                .migrate(1, Ok::<Data, _>)
                .migrate(1, Ok::<Data, _>),
            "two migrations from version 1",
        ),
        (two_answers, "two different answers from `mail`"),
    ] {
        let mistake = mistake(workflow);
        assert!(mistake.contains(cause), "{mistake}");
    }
}

#[test]
#[expect(dead_code, reason = "only the types' schemas are used")]
fn an_answers_members_keep_the_order_of_its_fields() {
    #[derive(Deserialize, JsonSchema)]
    struct Verdict {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        z: Option<String>,
        y: Vec<Option<Box<Finding>>>,
        #[serde(rename = "t")]
        action: Action,
        o: Choice,
        h: Mixed,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Finding {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        x: Option<u8>,
        w: u8,
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "s")]
    enum Action {
        Refund { r: Option<String>, q: u8 },
    }
    #[derive(Deserialize, JsonSchema)]
    enum Choice {
        #[serde(rename = "n")]
        Fields { m: Option<u8>, l: u8 },
        #[serde(rename = "k")]
        Wrapped(Finding),
    }
    #[derive(Deserialize, JsonSchema)]
    struct Mixed {
        g: Option<u8>,
        #[serde(flatten)]
        rest: Rest,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Rest {
        f: Option<u8>,
        e: u8,
    }
    let workflow = flow()
        .effect::<Mail>(Anywhere)
        .ignore::<effect::Answered<Mail, Verdict>>([Open]);
    let text = workflow.describe().unwrap();
    let names = text
        .split("\":{")
        .filter_map(|before| before.rsplit('"').next());
    let names = String::from_iter(names.filter(|name| name.len() == 1));
    assert_eq!(names, "zyxwtsrqonmlkxwhgfe");
}

#[test]
fn a_typed_answer_becomes_the_output_of_its_handoff() {
    let handoff = || {
        flow()
            .effect::<Handoff<Call>>(Anywhere)
            .ignore::<task::Accepted<Call>>([Open])
    };
    let output = |workflow| {
        describe(workflow)["effects"][<Call as Task>::KIND]
            .get("output")
            .cloned()
    };
    assert_eq!(
        output(handoff().ignore::<task::Completed<Call>>([Open])),
        None
    );
    let typed = output(handoff().ignore::<task::Completed<Call, bool>>([Open]));
    assert_eq!(typed.unwrap()["type"], json!(["boolean", "null"]));
}

#[test]
fn a_sources_schema_joins_the_types_that_read_it() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only its schema matters")]
    struct Customer {
        #[serde(rename = "/customer/e~1mail")]
        email: String,
        #[serde(rename = "/customer/age")]
        age: Option<u8>,
    }
    impl Record for Customer {
        const SOURCE: &str = "orders";
    }
    let reads = |_: &mut Step, _: Poke, _: Read<Order>, _: MayRead<Order>| Ok(());
    let alone = describe(flow().stay([Open], reads));
    assert_eq!(alone["records"]["orders"]["required"], json!(["paid"]));

    let joined = describe(flow().stay([Open], reads).source::<Customer>());
    let schema = stateward_rules::Schema::compile(&Json::of(&joined["records"]["orders"])).unwrap();
    let fits = |record: Value| schema.check(&Json::of(&record)).is_ok();
    assert!(fits(
        json!({"paid": true, "customer": {"e/mail": "kim@example.com"}, "more": 1})
    ));
    assert!(!fits(
        json!({"paid": true, "customer": {"e/mail": "kim@example.com", "age": "old"}})
    ));
    assert!(!fits(json!({"paid": true, "customer": {}})));
    assert!(!fits(json!({"customer": {"e/mail": "kim@example.com"}})));
}

#[test]
fn a_recursive_record_is_read_without_a_schema() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema matters")]
    struct Folder {
        folders: Vec<Folder>,
    }
    impl Record for Folder {
        const SOURCE: &str = "folders";
    }
    let definition = describe(flow().source::<Folder>());
    assert_eq!(
        (&definition["sources"], &definition["records"]),
        (&json!(["folders"]), &json!({}))
    );
}
